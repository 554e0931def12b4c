import numpy as np
import pytest
import recordings as make
from numpy.testing import assert_allclose
from praatio import textgrid

from skprim.io import Labels, read_labels, write_textgrid

TIMES, NAMES = [row[:2] for row in make.ROWS], [row[2] for row in make.ROWS]
CLEAN = make.label_text("mocha")


@pytest.fixture
def read(tmp_path):
    def read(text, suffix=".lab", encoding="utf-8", **options):
        (tmp_path / f"a{suffix}").unlink(missing_ok=True)  # overwriting would wait for the disk
        (tmp_path / f"a{suffix}").write_bytes(text.encode(encoding))
        return read_labels(tmp_path / f"a{suffix}", **options)

    return read


@pytest.mark.parametrize("form", make.LABEL_FORMATS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_format_gives_the_same_rows(read, form, newline, encoding):
    text = make.label_text(form).rstrip().replace("\n", newline)
    labels = read(text, make.LABEL_FORMATS[form].upper(), encoding)
    assert labels.names.tolist() == NAMES
    assert_allclose(labels.times, TIMES)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", ","),
        CLEAN.replace(".", ","),
        CLEAN.replace(" ", ";").replace(".", ",") + ";;\n",
        "".join(f'"{a}","{b}","{name}"\n' for a, b, name in make.ROWS),
        "Phones of sentence 12\n\nstart end label\n" + CLEAN,
        "# aligned by a program\n" + CLEAN,
    ],
)
def test_labels_as_people_save_them(read, text):
    labels = read(text)
    assert labels.names.tolist() == NAMES
    assert_allclose(labels.times, TIMES)


@pytest.mark.parametrize("separator", [" ", "\t"])
@pytest.mark.parametrize("name", ['"a:', "t-s+", "a;", "#", "2", "NA", "two words", "e\u0301"])
def test_odd_symbols_are_labels(read, name, separator):
    expected = name.replace("e\u0301", "é")
    assert read(separator.join(["0", "1", name])).names.tolist() == [expected]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN[:-6], "Line 4 is '0.315 1'.*truncated"),
        (CLEAN.replace("0.0 ", "n/a "), "Line 1"),
        (CLEAN.replace("0.0 ", "#VALUE! "), "Line 1"),
        (CLEAN.replace("0.31 0.315", "0.2 0.315"), "line 3.*overlaps"),
        (CLEAN.replace("0.31 0.315", "0.31 0.3"), "line 3.*ends before"),
        (CLEAN.replace("0.0 ", "-1 "), "line 1.*negative"),
        (CLEAN.replace("sil", "sil 0.93"), "Line 1 has a number after"),
        ("#\n" + CLEAN, "Line 2.*colour"),
        ("a transcript of the sentence\n", "Line 1"),
        ("\n", "no labels"),
    ],
)
def test_faulty_labels_name_the_file_and_the_line(read, text, message):
    with pytest.raises(ValueError, match=f"a.lab: .*{message}"):
        read(text)


def test_phn_counts_the_samples_of_its_audio(read):
    assert read("0 4000 a\n", ".phn", sample_rate=8000).times.tolist() == [[0, 0.5]]
    with pytest.raises(ValueError, match="whole samples"):
        read(CLEAN, ".phn")


@pytest.mark.parametrize("long", [False, True])
def test_tiers(read, long):
    words = [(0, 0.25, ""), (0.25, 1.0, "utter")]
    text = make.textgrid_text({"words": words, "Phones": make.ROWS}, long)
    assert read(text, ".TextGrid").names.tolist() == NAMES
    for tier in ("words", 1, "1"):
        assert read(text, ".TextGrid", tier=tier).times.tolist() == [[0.25, 1]]
    with pytest.raises(ValueError, match=r"--tier.*1 'words', 2 'other'"):
        read(text.replace("Phones", "other"), ".TextGrid")


@pytest.mark.parametrize("long", [False, True])
def test_a_textgrid_cut_anywhere_is_refused(read, long):
    text = make.textgrid_text({"phones": make.ROWS, "words": [(0, 1.0, "utter")]}, long).rstrip()
    for length in range(len(text)):
        with pytest.raises(ValueError, match=r"a\.TextGrid"):
            read(text[:length], ".TextGrid")


def test_written_textgrids_tile_the_time_axis_as_praat_requires(tmp_path):
    labels = Labels([[0.1, 0.3], [0.2999, 0.5], [0.5, 0.5], [0.7, 0.9]], ["ʃ", 'a"', "t", "n"])
    write_textgrid(tmp_path / "a.TextGrid", {"true": labels, "predicted": labels}, duration=1)
    grid = textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), includeEmptyIntervals=True)
    starts, ends, names = zip(*grid.getTier("predicted").entries, strict=True)
    assert names == ("", "ʃ", 'a"', "t", "", "n", "")
    assert (*starts, 1) == (0, *ends)
    again = read_labels(tmp_path / "a.TextGrid", tier="true")
    assert again.names.tolist() == labels.names.tolist()
    assert_allclose(again.times, labels.times, atol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_every_row_gets_frames_inside_the_signal(seed):
    rng = np.random.default_rng(seed)
    edges = np.cumsum(rng.choice([0, 0.002, 0.05], 40))
    labels, n_frames = Labels(np.c_[edges[:-1], edges[1:]], ["a"] * 39), rng.integers(1, 80)
    first, stop = labels.to_frames(100, n_frames).T
    assert len(first) == 39
    assert np.all((first >= 0) & (first < stop) & (stop <= n_frames))


def test_frames_survive_the_rounding_of_times_to_samples():
    edges = np.arange(400) * 0.005
    exact = Labels(np.c_[edges[:-1], edges[1:]], ["a"] * 399)
    for ticks in (16000, 22050, 25000):
        for to_integer in (np.floor, np.round, np.ceil):
            rounded = Labels(to_integer(exact.times * ticks) / ticks, exact.names)
            assert np.array_equal(rounded.to_frames(100, 200), exact.to_frames(100, 200))


@pytest.mark.parametrize("pause", [0.1, 0.7])
def test_grid_audio_trimmed_to_the_speech_is_recognised(pause):
    edges = np.cumsum([0, pause, 0.6, 0.6, pause])
    labels = Labels(np.c_[edges[:-1], edges[1:]], ["sil", "bin", "blue", "sil"])
    labels.check_fit(edges[-1])
    with pytest.raises(ValueError, match=r"'bin' \(row 2.*trimmed to the speech"):
        labels.check_fit(1.2 + 501 / 25000)


SHORT = make.label_text("short")
CHRONOLOGICAL = (
    '"Praat chronological TextGrid text file"\n0 1 ! Time domain.\n2 ! Number of tiers.\n'
    '"TextTier" "bell" 0 1\n"IntervalTier" "mine" 0 1\n1 0.1\n"ding"\n'
) + "".join(f'\n! mine:\n2 {a} {b}\n"{name}"\n' for a, b, name in make.ROWS)


@pytest.mark.parametrize(
    "text",
    [
        CHRONOLOGICAL,
        SHORT.replace("\n", " "),
        SHORT.replace("0.25", "2.5E-01").replace("0.315", "+0.315"),
        SHORT.replace("\n", ' ! 3 "remarks"\n'),
        SHORT.replace('File"\nObject class = ', 'File short"\n'),
        SHORT.replace("\n0\n", "\n-0.5\n"),
        make.label_text("long").replace(" = ", "=").replace(" [", "["),
        make.label_text("long").replace(" = ", "\t=   "),
    ],
)
def test_textgrids_in_every_spelling_that_praat_reads(read, text):
    labels = read(text, ".TextGrid")
    assert labels.names.tolist() == NAMES
    assert_allclose(labels.times, TIMES)


@pytest.mark.parametrize(
    "name", ["item [2]:", '"IntervalTier"', "a\nxmin = -1\nb", "! 1", "<exists>", 'text = "']
)
def test_written_labels_and_times_come_back(tmp_path, name):
    write_textgrid(tmp_path / "a.TextGrid", [(6.25e-05, 0.3, name), (0.5, 1, "b")], tier=name)
    labels = read_labels(tmp_path / "a.TextGrid", tier=name)
    assert labels.names.tolist() == [name, "b"]
    assert labels.times.tolist() == [[6.25e-05, 0.3], [0.5, 1]]


def test_a_tier_without_rows_is_one_blank_interval(tmp_path):
    write_textgrid(tmp_path / "a.TextGrid", [], duration=2)
    grid = textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), includeEmptyIntervals=True)
    assert [tuple(entry) for entry in grid.getTier("phones").entries] == [(0, 2, "")]


def test_intervals_beyond_the_declared_size_are_not_dropped(read):
    with pytest.raises(ValueError, match=r"Line 22 has '0\.315'.*nothing more"):
        read(SHORT.replace("\n4\n", "\n3\n"), ".TextGrid")


def htk(*names):
    return "".join(f"{i * 10**6} {(i + 1) * 10**6} {name}\n" for i, name in enumerate(names))


@pytest.mark.parametrize(
    ("text", "names", "ends"),
    [
        (
            htk("sil", "dh+ih", "dh-ih+s", "ih-s") + "4000000 4000000 sp",
            "sil dh ih s",
            [1, 2, 3, 4],
        ),
        (htk("sil", "sil-a", "a-t", "sp", "t-i"), "sil a t sp i", [1, 2, 3, 4, 5]),
        (htk("twenty-one", "x-ray"), "twenty-one x-ray", [1, 2]),
        (htk(*(f"x^x-a+a=x/A:0[{state}]" for state in (2, 3, 2, 3))), "a a", [2, 4]),
        (htk("x-a+b[2] x-a+b", "x-a+b[3]", "a-b+x[2] a-b+x"), "a b", [2, 3]),
        (
            htk("s2 -9.1 sil -30.2 SIL", "s4 -8", "s2 -7", "s2 -5 a+t -9 AT", "s3 -4"),
            "sil a",
            [3, 5],
        ),
        (htk("a[2] AT", "a[3]", "t[2]", "t[3]"), "a t", [2, 4]),
        (htk("a_s2", "a_s3", "t_s2"), "a t", [2, 3]),
        (
            htk('"\'em"', r"\344\275\240", r"\'em", "'em", r"a\\b"),
            "'em 你 'em 'em a\\b",
            [1, 2, 3, 4, 5],
        ),
    ],
)
def test_htk_names_become_phones(read, text, names, ends):
    labels = read(text)
    assert labels.names.tolist() == names.split()
    assert_allclose(labels.times, np.c_[[0, *ends[:-1]], ends] / 10)


def test_timit_words_may_share_a_phone(read):
    text = "0 9600 made\n8800 16000 you\n"
    assert read(text, ".wrd").times.tolist() == [[0, 0.6], [0.55, 1]]
    with pytest.raises(ValueError, match="overlaps"):
        read(text, ".phn")
