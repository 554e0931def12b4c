import numpy as np
import pytest
import recordings as make
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from skprim._utils.resampling import resample
from skprim.datasets import load_corpus, make_articulatory_corpus

RNG = np.random.default_rng(0)
TRACK = RNG.normal(size=(500, 3)).astype(np.float32)
AUDIO = RNG.integers(-3000, 3000, 16000, dtype=np.int16)
NAMES = ["TT_x", "TT_y", "TT_z"]
EMA, LAB, WAV = (
    make.est_bytes(TRACK, names=NAMES),
    make.label_text("mocha"),
    make.sphere_bytes(AUDIO),
)
BOUNDS = [[0, 125], [125, 155], [155, 158], [158, 500]]
GOOD = {"a.ema": EMA, "a.lab": LAB, "b.ema": EMA, "b.lab": LAB}


@pytest.fixture
def load(tmp_path):
    def load(files, **options):
        for name, contents in files.items():
            path = tmp_path / "my corpus" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return load_corpus(tmp_path / "my corpus", **options)

    return load


def test_mocha_as_distributed(load):
    coils = RNG.normal(size=(437, 20)).astype(np.float32)
    ema = make.est_bytes(coils, names=make.MOCHA_NAMES, present=np.ones(437)) + b"\n"
    lab = "0 0.2 sil\n0.2 0.8 a\n0.8 0.9 sil\n0.9 1.0 breath\n"
    files = {"ema": ema, "wav": WAV, "lab": lab, "lar": WAV, "epg": b"\0"}
    corpus = load({f"msak0_001.{suffix}": contents for suffix, contents in files.items()})
    assert corpus.channels[:4] == ("li_x", "li_y", "ul_x", "ul_y")
    assert_array_equal(
        corpus.trajectories[0], coils[:, [1, 6, 2, 7, 3, 8, 4, 9, 10, 15, 11, 16, 12, 17]]
    )
    assert corpus.mfcc[0].shape == (88, 13)
    assert corpus.segments().bounds.tolist() == [[0, 100], [100, 400], [400, 437], [436, 437]]
    assert corpus.mfcc_segments().bounds.tolist() == [[0, 20], [20, 80], [80, 88], [87, 88]]
    assert "labels clipped to the signal: msak0_001" in corpus.report


def test_audio_alone_gives_cepstra_that_change_at_the_boundary(load):
    files = {}
    for rate in (16000, 44100):
        tone = np.sin(2000 * np.arange(rate) / rate) * (np.arange(rate) >= rate / 2) / 2
        files[f"wav/{rate}.flac"] = make.saved(soundfile.write, tone, rate, format="flac")
        files[f"lab/{rate}.phn"] = f"0 {rate // 2} sil\n{rate // 2} {rate} a\n"
    corpus = load(files)
    assert (corpus.kind, corpus.rate) == ("cepstra", 100)
    assert corpus.segments().bounds.tolist() == [[0, 50], [50, 100]] * 2
    for cepstra in corpus.trajectories:
        assert np.flatnonzero(cepstra[:, 0] > cepstra[0, 0] + 1)[0] == 49


def test_any_mix_of_formats_gives_the_same_corpus(load):
    signals = {
        ".EMA": make.est_bytes(TRACK, names=NAMES, kind="10"),
        ".csv": make.table_text(TRACK[:, ::-1], NAMES[::-1], rate=500),
        ".npy": make.saved(np.save, TRACK),
        ".mat": make.saved(savemat, make.mview_variables({"TT": TRACK}, 500, AUDIO / 2**15)),
    }
    files = {}
    for i, (form, suffix) in enumerate(make.LABEL_FORMATS.items()):
        kind = list(signals)[i % 4]
        files |= {f"s {i}{kind}": signals[kind], f"Labels/S {i}{suffix}": make.label_text(form)}
        files |= {f"s {i}.WAV": WAV} if kind != ".mat" else {}
    files["s 8.mat"] = signals[".mat"]
    corpus = load(files, rate=500)
    assert (corpus.names, corpus.channels) == ([f"s {i}" for i in range(9)], tuple(NAMES))
    assert_array_equal(corpus.trajectories, [TRACK] * 9)
    assert_allclose(corpus.mfcc, [corpus.mfcc[0]] * 9, atol=1e-4)
    assert corpus.segments().bounds.tolist() == BOUNDS * 9
    assert corpus.split(corpus.y)["s 5"] == ["sil", "ə", "t", "aa"]


def test_stray_files_change_nothing_and_are_reported(load):
    strays = {"README": "", "notes.txt": "1", "._a.ema": b"\0", "speakers.csv": "name,sex\nx,f\n"}
    corpus = load(GOOD | strays | {"a.lab.bak": "", ".git/c.lab": ""})
    assert corpus.names == ["a", "b"]
    assert "ignored: README, a.lab.bak, notes.txt, speakers.csv" in corpus.report


def test_speakers_may_repeat_a_name(load):
    files = {f"{who}/{name[2:]}/{name}": x for who in ("f1", "m1") for name, x in GOOD.items()}
    assert load(files).names == ["f1/a", "f1/b", "m1/a", "m1/b"]


def test_labels_follow_the_clock_of_a_table(load):
    rows = "".join(f"{10 + i / 100:.2f},{i}\n" for i in range(100))
    corpus = load({"a.csv": "time,x\n" + rows, "a.lab": "10.2 10.5 a\n"})
    assert corpus.segments().bounds.tolist() == [[20, 50]]


def test_slower_recordings_are_interpolated(load):
    ramp = np.arange(250.0)[:, None] * np.ones(3)
    corpus = load(GOOD | {"c.ema": make.est_bytes(ramp, 250, NAMES), "c.lab": LAB})
    assert_allclose(corpus.trajectories[2][:, 0], np.arange(499) / 2, atol=1e-4)
    assert "interpolated to 500 Hz: c" in corpus.report


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"c.ema": EMA}, r"c\.ema has no labels"),
        ({"c.lab": LAB}, r"c\.lab has no recording"),
        ({"c.ema": EMA[:-20], "c.lab": LAB}, r"c\.ema: .*truncated"),
        ({"c.ema": EMA, "c.lab": "0 0.6 a\n0.5 1 b\n"}, r"c\.lab: 'b' \(line 2.*overlaps"),
        ({"c.ema": EMA, "c.lab": "0 1 a\n1 3 sil\n"}, r"c\.lab: 'sil' \(line 2.*outside"),
        ({"c.ema": EMA, "c.lab": "0 1.2 a\n1.2 1.3 b\n"}, r"c\.lab: 'b' \(line 2.*outside"),
        ({"c.ema": EMA, "c.phn": "0 1 a\n1 2 b\n2 3 c\n"}, r"c\.phn: .*unit of time"),
        ({"c.ema": EMA.replace(b"TT_z", b"UL_z"), "c.lab": LAB}, r"c\.ema .*differ in TT_z, UL_z"),
        ({"c.wav": WAV, "c.lab": LAB}, r"c\.wav is a recording of audio alone"),
        ({"c.ema": EMA, "c.lab": LAB, "c.phn": ""}, r"c\.lab and .*c\.phn could each be"),
        ({"c.npy": make.saved(np.save, TRACK), "c.lab": LAB}, r"c\.npy states no frame rate"),
        ({"c.ema": make.est_bytes(TRACK * np.inf), "c.lab": LAB}, r"c\.ema: Frame 1 .*inf"),
    ],
)
def test_a_faulty_recording_is_named_and_never_dropped_in_silence(load, files, message):
    with pytest.raises(ValueError, match=message):
        load(GOOD | files)
    with pytest.warns(UserWarning, match=message):
        corpus = load({}, skip_invalid=True)
    assert corpus.names == load({}, exclude="c").names == ["a", "b"]
    assert "skipped" in corpus.report


def test_chosen_channels_reconcile_files(load):
    corpus = load(GOOD | {"b.ema": EMA.replace(b"TT_z", b"UL_z")}, channels=["TT_y", "TT_x"])
    assert_array_equal(corpus.trajectories, [TRACK[:, [1, 0]]] * 2)
    assert_array_equal(corpus.select("TT_x").trajectories[0], TRACK[:, :1])


def test_a_corpus_can_take_the_rate_of_another(load):
    corpus = load({"a.ema": EMA, "a.lab": LAB, "a.wav": WAV}).resample(250)
    assert_allclose(corpus.trajectories[0], resample(TRACK, 500, 250), atol=1e-6)
    assert (corpus.segments().bounds[1].tolist(), len(corpus.mfcc[0])) == ([63, 78], 100)


def test_missing_and_empty_folders(tmp_path):
    with pytest.raises(ValueError, match="not a folder"):
        load_corpus(tmp_path / "none")
    (tmp_path / "loop").symlink_to(tmp_path)
    with pytest.raises(ValueError, match="holds no recordings"):
        load_corpus(tmp_path)


def test_every_label_format_gives_identical_samples(load):
    corpus = make_articulatory_corpus(1, n_syllables=30, random_state=0)
    labels, ema = corpus.labels[0], make.est_bytes(corpus.trajectories[0])
    rows = list(zip(*labels.times.T.tolist(), labels.names.tolist(), strict=True))
    files = {}
    for i, (form, suffix) in enumerate(make.LABEL_FORMATS.items()):
        files |= {f"{i}.ema": ema, f"{i}{suffix}": make.label_text(form, rows)}
    loaded, n_formats = load(files), len(make.LABEL_FORMATS)
    assert_array_equal(loaded.segments().bounds, np.tile(corpus.segments().bounds, (n_formats, 1)))
    assert_array_equal(loaded.y, np.tile(corpus.y, n_formats))


def test_resampling_does_not_alias(load):
    hum = np.sin(2 * np.pi * 95 * np.arange(500) / 500)[:, None]
    corpus = load({"a.ema": make.est_bytes(hum), "a.lab": LAB}).resample(100)
    assert abs(corpus.trajectories[0][20:-20]).max() < 0.01


def test_header_and_delimiter_reach_the_reader(load):
    table = "100;200\n" + "".join(f"{a:.3f};{b:.3f}\n" for a, b in TRACK[:, :2])
    corpus = load({"a.csv": table, "a.lab": LAB}, rate=500, header=True, delimiter=";")
    assert (corpus.channels, corpus.trajectories[0].shape) == (("100", "200"), (500, 2))


def test_transcripts_beside_an_aligners_output_are_no_labels(load):
    form = next(form for form, suffix in make.LABEL_FORMATS.items() if suffix == ".TextGrid")
    files = {}
    for who in ("anna", "ben"):
        files |= {f"corpus/{who}/u.wav": WAV, f"corpus/{who}/u.lab": "2 apples, 3 pears\n"}
        files[f"aligned/{who}/u.TextGrid"] = make.label_text(form)
    assert load(files).names == ["anna/u", "ben/u"]
    with pytest.raises(ValueError, match=r"u\.lab holds no times"):
        load({}, exclude="*.TextGrid")


def test_sessions_may_name_their_folders_for_a_microphone(load):
    kinds = {"wav_headMic/1.wav": WAV, "phn_headMic/1.lab": LAB, "pos/1.ema": EMA}
    files = {f"S{i}/{name}": contents for i in (1, 2) for name, contents in kinds.items()}
    assert load(files).names == ["S1/1", "S2/1"]
    with pytest.raises(ValueError, match=r"--exclude '\*/wav_headMic/\*'"):
        load({f"S{i}/wav_arrayMic/1.wav": WAV for i in (1, 2)})
    assert load({}, exclude="*/wav_headMic/*").names == ["S1/1", "S2/1"]


def test_a_second_folder_of_trajectories_never_costs_them_all(load):
    raw = make.est_bytes(TRACK + 1, names=NAMES)
    corpus = load({"pos/1.ema": EMA, "rawpos/1.ema": raw, "wav/1.wav": WAV, "phn/1.lab": LAB})
    assert_array_equal(corpus.trajectories, [TRACK])
    assert "ignored: rawpos/1.ema" in corpus.report
    with pytest.raises(ValueError, match=r"--exclude '\*/smoothed/\*'"):
        load({"smoothed/1.ema": raw, "filtered/1.ema": EMA}, exclude="*pos/*")
    assert_array_equal(load({}, exclude=["*/smoothed/*", "*pos/*"]).trajectories, [TRACK])


CLIPS = {f"{word}/{word}_{who}.wav": WAV for word in ("au", "no") for who in ("x_1", "y_1")}


@pytest.mark.parametrize(
    ("labels", "table"),
    [
        ("folder", None),
        ("{label}_*", None),
        ("{label}_?_1.wav", None),
        ("t.csv", "au_x_1,au\nau/au_y_1.wav,au\n\nno_x_1.wav,no\nno\\no_y_1,no\n"),
        ("t.csv", "\ufeffLabel;File\r\nau;au_x_1\r\nau;au_y_1\r\nno;no_x_1\r\nno;no_y_1\r\n"),
        ("t.csv", "filename,fold,category\nau_x_1,1,au\nau_y_1,2,au\nno_x_1,1,no\nno_y_1,2,no"),
    ],
)
def test_one_label_per_file(load, tmp_path, labels, table):
    labels = tmp_path / "my corpus" / labels if table else labels
    corpus = load(CLIPS | ({"t.csv": table} if table else {}), labels=labels)
    assert corpus.y.tolist() == ["au", "au", "no", "no"]
    assert corpus.segments().bounds.tolist() == [[0, 100]] * 4


def test_classes_may_repeat_a_name(load):
    corpus = load({f"{word}/1.ema": EMA for word in ("neg", "pos", "mat")}, labels="folder")
    assert corpus.names == ["mat/1", "neg/1", "pos/1"]
    assert corpus.y.tolist() == ["mat", "neg", "pos"]


@pytest.mark.parametrize(
    ("labels", "table", "message"),
    [
        ("folder", "", r"c\.wav is in no subfolder"),
        ("{label}_*", "", "does not fit the pattern"),
        ("none.csv", "", "which is no file"),
        ("t.csv", "c,x\n1,y\n", "Line 2 could name"),
        ("t.csv", "c,x\nc.wav,y\n", "Line 2 gives .* a second label"),
        ("t.csv", "c,x\na/1,y\nb/1,\n", r"1\.wav has no label in"),
        ("t.csv", "c,x,y\n", "two columns"),
    ],
)
def test_a_clip_without_one_clear_label_is_named(load, tmp_path, labels, table, message):
    (tmp_path / "t.csv").write_text(table)
    with pytest.raises(ValueError, match=message):
        files = dict.fromkeys(["a/1.wav", "b/1.wav", "c.wav"], WAV)
        load(files, labels=tmp_path / labels if "csv" in labels else labels)
