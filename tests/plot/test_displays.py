import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter1d
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skprim import AIBQuantizer, ConvolutiveNMF, Framewise, NMDLabelLearner, Segments, plot
from skprim.datasets import make_planted_sequences
from skprim.decomposition import ExemplarDictionary, VarianceCurve
from skprim.features import SignSplitter, TrajectoryPreprocessor
from skprim.recognition import Grammar

plt = pytest.importorskip("matplotlib.pyplot")
NAMES = ["ul_x", "ul_y", "tt_x", "tt_y"]
SEQUENCES = make_planted_sequences(2, 150, 4, noise=0.3, missing=0.02, random_state=0)[0]
X = Segments(SEQUENCES, [[[0, 70], [70, 150]], [[10, 40], [40, 90]]])
Y = ["a", "b", "c", "c"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module", params=[1, 3, 30])
def model(request):
    return ExemplarDictionary(request.param, 5, alpha=0.05, random_state=0).fit(X, Y)


def test_each_atom_gets_a_tile(model, tmp_path):
    n_atoms = len(model.components_)
    heatmaps = plot.AtomsDisplay.from_estimator(model, feature_names=NAMES)
    atom = model.components_[-1]
    assert len(heatmaps.ax_.images) == n_atoms
    assert_allclose(heatmaps.ax_.images[-1].get_array(), atom.T / atom.max())
    lines = plot.AtomsDisplay.from_estimator(model, kind="trajectories")
    assert len(lines.ax_.collections[1].get_segments()) == 4 * n_atoms
    paths = plot.SensorPathsDisplay.from_estimator(model, NAMES, recordings=X)
    assert len(paths.ax_.collections[1].get_segments()) == 2 * n_atoms
    paths.save(tmp_path / "new folder" / "paths.png")
    assert plt.imread(tmp_path / "new folder" / "paths.png").std() > 0
    assert not plt.fignum_exists(paths.figure_.number)


def test_sensor_paths_restore_position_and_range():
    atoms = [[[0, 0, 0, 0], [1, 1, 0, 0]]]
    recordings = np.array([[0, 0, 10, 0], [1, 3, 11, 3]])
    display = plot.SensorPathsDisplay(atoms, {"ul": (0, 1), "tt": (2, 3)}, recordings=recordings)
    lip, tongue = display.plot().ax_.collections[1].get_segments()
    across, up = lip[1] - lip[0]
    assert up == pytest.approx(3 * across)
    assert tongue[0, 0] > lip[:, 0].max()
    assert plot.SensorPathsDisplay.pair_channels(["TTx", "TTy", "TTz", "rms"]) == {"TT": (0, 2)}


def test_factorization_shows_the_chosen_sequence_and_its_labels(model):
    display = plot.FactorizationDisplay.from_estimator(model, X, Y, sequence=1, frame_rate=100)
    assert_array_equal(display.ax_.images[0].get_array().filled(np.nan), SEQUENCES[1].T)
    assert display.ax_.get_xlim() == (0, 1.5)
    (top,) = display.axes_["activations"].child_axes
    assert [label.get_text() for label in top.get_xticklabels()] == ["c", "c"]
    assert_allclose(top.get_xticks(), [0.25, 0.65])


def test_a_lone_peak_survives_in_a_long_sequence():
    frames = np.zeros((50_000, 2))
    frames[12_345, 1] = 1
    display = plot.FactorizationDisplay(frames, np.zeros((9, 2, 2)), np.zeros((50_000, 9))).plot()
    assert display.ax_.images[0].get_array().sum() == 1


def test_errors_per_channel_class_and_sequence(model):
    assert plot.ReconstructionErrorDisplay.from_estimator(model, X, Y).rmse.shape == (3, 4)
    assert len(plot.ReconstructionErrorDisplay.from_estimator(model, X).ax_.patches) == 4
    histogram = plot.UnexplainedVarianceDisplay.from_estimator(model, X).ax_
    assert sum(bar.get_height() for bar in histogram.patches) == 2


def test_labels_and_likelihoods(model):
    H = model.transform(X)
    learner = NMDLabelLearner(5).fit(H, Y)
    k = learner.components_.sum(axis=(1, 2)).argmax()
    image = plot.LabelMatrixDisplay.from_estimator(learner, atoms=[k]).ax_.images[0].get_array()
    assert_allclose(image, learner.components_[k].T / learner.components_[k].max())
    scores = np.log(learner.transform(H.sequences[0]) + 1e-3)
    decoding = Grammar(["go"], n_states=3).decode(scores)
    display = plot.LikelihoodDisplay.from_estimator(learner, H.sequences[0], decoding)
    assert_array_equal(display.ax_.lines[0].get_ydata(), decoding.states)
    with pytest.raises(ValueError, match="logarithms"):
        plot.LikelihoodDisplay(scores)


def test_information_curve_marks_the_cut_on_given_axes():
    quantizer, ax = AIBQuantizer(4, random_state=0).fit(X, Y), plt.subplots()[1]
    assert plot.InformationCurveDisplay.from_estimator(quantizer, ax=ax).ax_ is ax
    assert_allclose(ax.lines[1].get_xydata(), [[4, quantizer.information_[-4] / np.log(2)]])


GESTURE = np.array([[0, 0, 2, 0], [0, 0, 4, -3], [0, 0, 0, -6.0]])
REST = np.array([10, 20, -30, 0.0])


@pytest.fixture(scope="module")
def gestures():
    """A pipeline that has learned one signed gesture, and its data."""
    data = np.zeros((60, 4))
    data[10:13] = data[40:43] = GESTURE
    steps = Framewise(StandardScaler(with_mean=False)), SignSplitter()
    nmf = ConvolutiveNMF(1, 3, init=[SignSplitter().fit_transform(GESTURE)], max_iter=50, tol=0)
    return make_pipeline(*steps, nmf).fit(data), data


def test_a_pipelines_atoms_are_drawn_signed_and_in_their_unit(gestures):
    image = plot.AtomsDisplay.from_estimator(*gestures, unit="mm").ax_.images[0]
    assert_allclose(image.get_array(), GESTURE.T, atol=0.01)
    assert image.get_clim() == pytest.approx((-6, 6), abs=0.01)
    assert image.colorbar.ax.get_ylabel() == "mm"
    display = plot.FactorizationDisplay.from_estimator(*gestures)
    for name in ("data", "reconstruction"):
        drawn = display.axes_[name].images[0].get_array().T
        assert_allclose(drawn, gestures[1] - gestures[1].mean(axis=0), atol=0.01)
    lines = plot.FactorizationDisplay.from_estimator(*gestures, kind="trajectories")
    in_data, in_atom = (
        ax.collections[0].get_segments()[3][:, 1] for ax in (lines.ax_, *lines.axes_["atoms"])
    )
    assert np.ptp(in_atom) == pytest.approx(np.ptp(in_data), rel=0.01)
    assert plot.ReconstructionErrorDisplay.from_estimator(*gestures).rmse.max() < 0.01


def test_sensor_paths_are_to_scale():
    display = plot.SensorPathsDisplay(
        [GESTURE], {"ul": (0, 1), "tt": (2, 3)}, recordings=[REST], unit="mm"
    ).plot()
    lip, tongue = display.ax_.collections[1].get_segments()
    bar, text = display.ax_.artists[0].get_child().get_children()
    per_mm = bar.get_children()[0].get_xdata()[1] / float(text.get_text().removesuffix(" mm"))
    assert_allclose((tongue - lip) / per_mm, GESTURE[:, 2:] + REST[2:] - REST[:2])


def test_time_follows_a_pipelines_resampling():
    steps = TrajectoryPreprocessor(200), ExemplarDictionary(2, 3, random_state=0)
    display = plot.FactorizationDisplay.from_estimator(make_pipeline(*steps).fit(X, Y), X, Y)
    assert display.ax_.get_xlim() == (0, 0.75)


def test_a_sequence_is_a_diagonal_and_a_spectrogram_keeps_its_order():
    shuffled = np.eye(16)[:, np.random.default_rng(0).permutation(16)]
    display = plot.FactorizationDisplay(shuffled, [shuffled], np.ones((16, 3))).plot()
    for ax in (display.ax_, *display.axes_["atoms"], plot.AtomsDisplay([shuffled]).plot().ax_):
        assert_array_equal(ax.images[0].get_array(), np.eye(16))
    rows = [int(label.get_text()) for label in display.axes_["atoms"][0].get_yticklabels()]
    assert rows == shuffled.argmax(axis=1).tolist()
    sweep = gaussian_filter1d(np.eye(16)[::-1], 1.5)
    assert_allclose(
        plot.AtomsDisplay([sweep]).plot().ax_.images[0].get_array(), sweep.T / sweep.max()
    )


def test_labels_do_not_overprint():
    edges, names = np.arange(0, 301, 5), [f"muscle {i}" for i in range(60)]
    display = plot.FactorizationDisplay(
        np.eye(300, 60),
        np.ones((1, 2, 60)),
        np.ones((300, 1)),
        bounds=np.column_stack([edges[:-1], edges[1:]]),
        labels=names,
        feature_names=names,
    ).plot()
    display.figure_.draw_without_rendering()
    rows = [text.get_window_extent() for text in display.axes_["atoms"][0].get_yticklabels()]
    above = display.axes_["activations"].child_axes[0].get_xticklabels()
    first_line = [text.get_window_extent() for text in above if "\n" not in text.get_text()]
    for boxes in (rows, first_line):
        assert len(boxes) > 5
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize(("vaf", "expected"), [(False, [20, 10, 50]), (True, [40, 30, 60])])
def test_variance_curves(vaf, expected, tmp_path):
    curve = VarianceCurve(*map(np.array, ([1], [0.1], [[0.2]], [0.3], [[0.4]], [0.5], [0.6])))
    display = plot.VarianceCurveDisplay(curve, feature_names=["$x_$"]).plot(vaf=vaf)
    assert_allclose([line.get_ydata()[0] for line in display.ax_.lines], expected)
    display.save(tmp_path / "curve.png", dpi=30)
    assert plt.imread(tmp_path / "curve.png").shape[:2] == (120, 180)


ODD = ["$x_$", "_tip"]
ATOMS = np.ones((2, 3, 2))


@pytest.mark.parametrize(
    "draw",
    [
        lambda: plot.AtomsDisplay(ATOMS, feature_names=ODD, atom_names=ODD, unit=ODD[0]).plot(),
        lambda: plot.AtomsDisplay(ATOMS, feature_names=ODD, unit=ODD[0]).plot(kind="trajectories"),
        lambda: plot.AtomsDisplay(np.ones((1, 2, 80)), feature_names=ODD * 40).plot(),
        lambda: plot.SensorPathsDisplay(ATOMS, dict.fromkeys(ODD, (0, 1))).plot(),
        lambda: plot.FactorizationDisplay(
            ATOMS[0],
            ATOMS,
            ATOMS[0],
            bounds=[[0, 1], [1, 3]],
            labels=ODD,
            feature_names=ODD,
            unit=ODD[0],
        ).plot(),
        lambda: plot.ReconstructionErrorDisplay(np.eye(2), classes=ODD, feature_names=ODD).plot(),
        lambda: plot.LabelMatrixDisplay(ATOMS, classes=ODD, atom_names=ODD).plot(),
        lambda: plot.AccuracyCurveDisplay(ODD, dict.fromkeys(ODD, 1), xlabel=ODD[0]).plot(),
    ],
)
def test_names_stay_text(draw):
    figure = draw().figure_
    figure.draw_without_rendering()  # raises if "$x_$" is taken for maths
    shown = " ".join(text.get_text() for text in figure.findobj(plt.Text))
    assert all(name in shown for name in ODD)


def test_a_failed_write_leaves_the_earlier_figure(tmp_path):
    path = tmp_path / "atoms.svg"
    path.write_text("earlier")
    display = plot.AtomsDisplay(ATOMS).plot()
    display.figure_.set_layout_engine("none")
    display.ax_.set_title("$x_$")
    with pytest.raises(ValueError, match="x_"):
        display.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_mistakes_are_named(monkeypatch):
    with pytest.raises(ValueError, match="3 feature_names"):
        plot.AtomsDisplay(np.ones((1, 2, 4)), feature_names=NAMES[:3])
    with pytest.raises(ValueError, match="no sensors"):
        plot.SensorPathsDisplay(np.ones((1, 2, 4)), {})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "matplotlib.pyplot", None)
        with pytest.raises(ImportError, match=r"skprim\[plot\]"):
            plot.AtomsDisplay(np.ones((1, 2, 4))).plot()
