import numpy as np
import pytest
from scipy.io import wavfile

import skprim
from skprim.recipes.models import _phones
from skprim.recipes.models._phones import PhoneModel
from skprim.recognition._phones import recognizer
from skprim.recognition._phones.examples import Example, pieces
from skprim.recognition._phones.training import _statistics

PITCHES = {"a": 400, "i": 1100, "s": 2600}
RATES = {"wav": 8000, "csv": 250}
SENTENCE = ["pau", "a", "i", "s", "pau", "i", "a", "pau"]
PHONES = [name for name in SENTENCE if name != "pau"]


def record(path, names, seed=0):
    """Write a tone, or a sensor's position, for each phone. Return the rows that are no pause."""
    rng, rate = np.random.default_rng(seed), RATES[path.suffix[1:]]
    lengths = rng.integers(0.1 * rate, 0.2 * rate, len(names))
    said = np.repeat(names, lengths)
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".wav":
        pitch = np.array([PITCHES.get(name, 0) for name in said])
        tone = np.sin(2 * np.pi * pitch * np.arange(len(said)) / rate)
        wavfile.write(path, rate, np.float32(0.3 * tone + 0.001 * rng.normal(size=len(said))))
    else:
        x = (said[:, None] == list(PITCHES)) + 0.05 * rng.normal(size=(len(said), 3))
        table = np.column_stack([np.arange(len(x)) / rate, x])
        np.savetxt(path, table, "%.4f", ",", header="time,x,y,z", comments="")
    stops = lengths.cumsum() / rate
    rows = zip(stops - lengths / rate, stops, names, strict=True)
    return [row for row in rows if row[2] != "pau"]


def write_labels(path, rows):
    path.with_suffix(".lab").write_text("".join(f"{a:.4f} {b:.4f} {x}\n" for a, b, x in rows))


def write_corpus(folder, suffix):
    """Its pauses are unlabelled gaps, but for one of each recording."""
    rng = np.random.default_rng(0)
    for i in range(6):
        names = ["pau", *rng.permutation(list(PITCHES)), "pau", *rng.permutation(list(PITCHES))]
        path = folder / f"{i}.{suffix}"
        rows = record(path, [*names, "pau"], i + 1)
        write_labels(path, [(0, rows[0][0], ["sil", "h#", "breath"][i % 3]), *rows])
    return folder


@pytest.fixture(scope="module", params=RATES)
def model(request, tmp_path_factory):
    folder = write_corpus(tmp_path_factory.mktemp("train"), request.param)
    PhoneModel.train(folder).save(folder / "model")
    return skprim.load_model(folder / "model")


@pytest.fixture
def path(model, tmp_path):
    return tmp_path / ("new.csv" if model.scaling else "new.wav")


def assert_like(rows, truth):
    assert [row[2] for row in rows] == [row[2] for row in truth]
    errors = np.array([row[:2] for row in rows]) - [row[:2] for row in truth]
    assert abs(errors).max() < 0.025
    assert abs(errors.mean()) < 0.005


def test_phones_are_found_and_pauses_are_not_rows(model, path):
    truth = record(path, SENTENCE)
    assert model.recognizer.phones == ("a", "i", "s")
    assert_like(model.predict(path)["new"], truth)


def test_rest_and_noise_have_no_rows(model, path):
    record(path, ["pau"] * 20)
    assert model.predict(path) == {"new": []}


@pytest.mark.parametrize("n_frames", [1, 2, 50])
def test_zeros_however_short_have_no_rows(model, n_frames):
    assert model._recognize(np.zeros((n_frames, len(model.front_end.channels)), "f4")) == []


def test_given_intervals_are_classified_whatever_their_names(model, path):
    truth = record(path, SENTENCE)
    write_labels(path, [(start, stop, "s") for start, stop, _ in truth])
    assert_like(model.predict(path)["new"], truth)
    edges = [0, *sorted({round(time, 6) for row in truth for time in row[:2]})]
    frames = model.front_end.read(path).data
    bounds = np.rint(np.column_stack([edges[:-1], edges[1:]]) * model.front_end.rate).astype(int)
    assert model._classify(frames, bounds, True) == [None, "a", "i", "s", None, "i", "a"]
    assert None not in model._classify(frames, bounds, False)


def test_alignment_finds_pauses_and_pronunciations(model, path):
    truth = record(path, SENTENCE)
    path.with_suffix(".txt").write_text(" ".join(PHONES))
    assert_like(model.align(path)["new"], truth)
    path.with_suffix(".txt").write_text("Ice, ya!")
    lexicon = {"ice": ["A1 S", "A1 I0 S"], "YA": ["I A1", "S A1"]}
    words = [(truth[0][0], truth[2][1], "Ice"), (truth[3][0], truth[4][1], "ya")]
    assert_like(model.align(path, lexicon=lexicon)["new"], words)
    tiers = model._align(model.front_end.read(path).data, "ice ya", lexicon)
    assert [span[2] for span in tiers["phones"]] == PHONES
    assert tiers["phones"][3][0] == tiers["words"][1][0]


@pytest.mark.parametrize(
    ("text", "message"), [("a " * 99, "do not fit"), ("sil", "empty"), ("a q", "no phone 'q'")]
)
def test_bad_transcripts(model, path, text, message):
    record(path, SENTENCE)
    path.with_suffix(".txt").write_text(text)
    with pytest.raises(ValueError, match=message):
        model.align(path)


def test_a_long_recording_is_done_in_pieces_without_seams(model, path, monkeypatch):
    truth = record(path, SENTENCE * 8)
    monkeypatch.setattr(recognizer, "_BLOCK", 170)
    monkeypatch.setattr(_phones, "_PIECE", 301)
    assert_like(model.predict(path)["new"], truth)


def test_gain_and_short_gaps_change_no_phone(model, path):
    record(path, SENTENCE)
    frames = model.front_end.read(path).data * (1 if model.scaling else 1e-3)
    frames[len(frames) // 3] = np.nan
    assert [span[2] for span in model._recognize(frames)] == PHONES
    with pytest.raises(ValueError, match="missing"):
        model._recognize(frames * np.nan)
    frames[:, 1] = np.nan
    with pytest.raises(ValueError, match=f"of {model.front_end.channels[1]} is missing"):
        model._recognize(frames)


def test_no_phone_is_made_up_in_a_long_gap(model, path):
    start, stop, _ = record(path, SENTENCE)[1]
    frames, middle = model.front_end.read(path).data, (start + stop) / 2 * model.front_end.rate
    spans = model._recognize(np.insert(frames, [int(middle)] * 500, np.nan, axis=0))
    assert not [span for span in spans if span[0] < middle + 480 and span[1] > middle + 20]


def test_the_primitives_alone_know_the_phones(model, path):
    truth = record(path, SENTENCE)
    frames = _phones._at_frame_rate(model.front_end.read(path).data, model.scaling)
    states = model.recognizer.primitives.log_posteriors(model.recognizer.features(frames)).argmax(1)
    middles = [round(50 * (start + stop)) for start, stop, _ in truth]
    assert [model.recognizer.phones[state // 3] for state in states[middles]] == PHONES


def test_a_faint_sound_is_dropped_only_if_it_stands_alone(model):
    def heard(gap):
        states = np.repeat([9, 0, 1, 2, 9, 3, 4, 5, 9], [40, 4, 4, 4, gap, 4, 4, 4, 40])
        leads = np.where(np.isin(states, [3, 4, 5]), 2, 10)
        return model.recognizer.recognize(np.eye(10)[states] * leads[:, None])[0]

    assert (heard(10), heard(50)) == (["a", "i"], ["a"])


def test_the_bigram_counts_gaps_as_pauses():
    bounds = np.array([[0, 4], [4, 12], [20, 24]])
    log_bigram, durations = _statistics([Example(np.zeros((24, 1)), [0, 1, 0], bounds)] * 500, 2)
    np.testing.assert_allclose(np.exp(log_bigram), [[0, 1, 0], [0, 0, 1], [1, 0, 0]], atol=0.01)
    np.testing.assert_allclose(np.exp(durations[:, 0]), [4, 8, 8], rtol=0.01)


def test_states_are_thirds_and_survive_cutting():
    bounds = np.array([[1.5, 7.5], [7.5, 7.5], [9, 2400]])
    example = Example(np.zeros((2500, 1)), np.array([1, 0, 0]), bounds)
    assert example.states(2)[:11].tolist() == [6, 6, 3, 3, 4, 4, 5, 5, 6, 0, 0]
    parts = [piece.states(2) for piece in pieces([example])]
    assert (len(parts), np.concatenate(parts).tolist()) == (3, example.states(2).tolist())


def test_training_is_the_same_on_any_threads_and_needs_phones(tmp_path):
    path = tmp_path / "a.csv"
    write_labels(path, record(path, ["a", "i"]))
    for n_jobs in (1, 2):
        PhoneModel.train(tmp_path, n_jobs=n_jobs).save(tmp_path / f".{n_jobs}")
    assert (tmp_path / ".1").read_bytes() == (tmp_path / ".2").read_bytes()
    write_labels(path, [(0, 0.2, "sil")])
    with pytest.raises(ValueError, match="0 phones"):
        PhoneModel.train(tmp_path)
