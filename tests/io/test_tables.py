import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skprim.io import read_signal

CLEAN = "time,tt x,ʃ\n0,1.5,-2\n0.004,1.25,30.5\n0.008,-0.5,4e-3\n"
VALUES = [[1.5, -2], [1.25, 30.5], [-0.5, 0.004]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        return read_signal(tmp_path / "a.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        EUROPEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\n,,\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("-2", "\u22122"),
        EUROPEAN.replace(";", "\t"),
        CLEAN.replace("ʃ\n", "ʃ\ns,mm,mm\n"),
        CLEAN.replace("ʃ\n", "ʃ\n[ms],V,V\n").replace("0.004,", "4,").replace("0.008,", "8,"),
        "sep=;\n" + EUROPEAN,
        "Speaker 3, session 2\n\n" + CLEAN,
        "Speaker 3;;\n;;\n" + EUROPEAN,
        "subject,3\nrate,250\n" + CLEAN,
        "# exported\n# " + CLEAN + "# end\n",
        each_line(lambda line: line + ","),
        each_line(lambda line: "," + line),
        each_line(lambda line: '"' + line.replace(";", '","') + '"', EUROPEAN),
        CLEAN.replace("time", "Time (ms)").replace("0.004,", "4,").replace("0.008,", "8,"),
    ],
)
def test_tables_as_people_save_them(read, text):
    signal = read(text)
    assert (signal.rate, signal.channels) == (250, ("tt x", "ʃ"))
    assert_array_equal(signal.data, VALUES)


def test_excel_unicode_text(read):
    assert_array_equal(read(CLEAN.replace(",", "\t"), "utf-16").data, VALUES)


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("columns", [None, ["a", "b"]])
def test_tables_from_pandas(read, index, columns):
    values = np.array([[1.5, np.nan], [2, 3], [np.nan, 4]])
    text = pd.DataFrame(values, columns=columns).to_csv(index=index)
    assert_array_equal(read(text, header=None if index or columns else True).data, values)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1.5 2\n3  4\n", [[1.5, 2], [3, 4]]),
        ("1,5 2\n3 4,5\n", [[1.5, 2], [3, 4.5]]),
        ("Title,\n1.5,2\n3,4\n", [[1.5, 2], [3, 4]]),
        ("1,,2\n3,,4\n", [[1, np.nan, 2], [3, np.nan, 4]]),
        ("1.5\n2\n", [[1.5], [2]]),
        ("#N/A,1\nNA,2\n", [[np.nan, 1], [np.nan, 2]]),
    ],
)
def test_tables_without_names(read, text, values):
    signal = read(text)
    assert_array_equal(signal.data, values)
    assert (signal.rate, signal.channels[0]) == (None, "0")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN[:-6], "Line 4 has 2 values.*truncated"),
        (CLEAN.replace("30.5", "3o.5"), "Line 3, column 'ʃ': '3o.5' is not a number"),
        (CLEAN.replace("ʃ\n", "ʃ\nwhen,tip,noise\n"), "Lines 1 and 2.*header="),
        (CLEAN.replace("30.5", '"1,030.5"'), "Line 3.*thousands"),
        (CLEAN.replace("30.5", '"30.5'), "Line 3.*quotation mark"),
        (CLEAN + CLEAN.partition("\n")[2], "time of frame 4.*increase"),
        (CLEAN + "1e9,1,1\n", "jumps by .* after row 3 of 4.*stray"),
        (CLEAN + "2,1,1\n", "jumps by 498 frames"),
        ("a,b\n1,oops\n2,3\n4,5\n", "Line 2, column 'b': 'oops'"),
        ("a,b\n,\n1,2\n3,4\n", "Line 2 is a row of empty cells"),
        (",\n1.5,2\n3,4\n", "Line 1 is a row of empty cells"),
        ("a\n1\n\n2\n", "Line 3 is a row of empty cells"),
        ("0,1\n0.5,0.25\n0.75,1.5\n", "Line 1.*names or the first frame"),
        ("100,200,400\n0.5,0.25,1\n0.75,1.5,2\n", "Line 1.*names or the first frame"),
        ("100,200,400\n" + "0,1,3\n2,0,0\n" * 3, "Line 1.*names or the first frame"),
        ("400,200,100\n0.5,0.25,1\n0.75,1.5,2\n", "Line 1.*names or the first frame"),
        ("12,7,33\n" + "0,1,3\n2,0,0\n" * 3, "Line 1.*names or the first frame"),
        ("1,2,3,4\n" + "0,1,3,5\n2,4,0,0\n" * 3, "Line 1.*names or the first frame"),
        ("neuron,time\n1,0.1\n2,0.15\n1,0.4\n3,0.45\n2,0.9\n", "lists events"),
        ("1,25\n-2,5\n3,75\n", "Line 1.*decimal comma.*delimiter="),
        ("a;b\n1,234;987\n2,345;1,001\n", "Line 2.*thousands"),
        ("a;b\n1.234;987\n2.345;1.001\n", "Line 2.*thousands"),
        ("a,b\n1,2\n,\n3,4\n", "Line 3 is a row of empty cells"),
        ("a\n1,5\n2,5\n3,5\n", "commas are decimal"),
        ("#DIV/0!,1\n2,3\n", "Line 1.*not a number"),
        ("2,3\n#DIV/0!,1\n2,3\n", "Line 2.*not a number"),
        ("a,b\n1 mm,2\n3 mm,4\n", "'1 mm' is not a number"),
        ("a,b\n", "no rows of numbers"),
        ("", "no rows of numbers"),
    ],
)
def test_doubtful_tables_name_the_cause(read, text, message):
    with pytest.raises(ValueError, match=f"a.csv: .*{message}"):
        read(text)


def test_other_encodings_are_named(read):
    with pytest.raises(ValueError, match="Save it as UTF-8"):
        read("é,b\n1,2\n", "cp1252")


def test_text_columns_are_left_out_with_a_warning(read):
    with pytest.warns(UserWarning, match="'speaker' left out"):
        assert read("speaker,a\nF01,1\nF01,2\n").channels == ("a",)


def test_skipped_time_stamps_are_missing_frames(read):
    signal = read("t,a\n10,1\n10.01,2\n10.02,3\n10.05,6\n10.06,7\n")
    assert (signal.rate, signal.start) == (100, 10)
    assert_array_equal(signal.data[:, 0], [1, 2, 3, np.nan, np.nan, 6, 7])


@pytest.mark.parametrize("rate", [29.97, 60, 145.65, 400])
def test_rate_from_time_stamps_rounded_to_milliseconds(read, rate):
    signal = read("time,a\n" + "".join(f"{i / rate:.3f},{i}\n" for i in range(3000)))
    assert signal.rate == rate
    assert_array_equal(signal.data[:, 0], np.arange(3000))


def test_uneven_frames_are_kept_or_interpolated(read):
    times = np.cumsum([0] + [0.010] * 10 + [0.014] * 10)
    text = "time,a\n" + "".join(f"{t},{5 * t}\n" for t in times)
    assert read(text).rate is None
    assert_allclose(read(text).times, times)
    assert_allclose(read(text, rate=100).data[:, 0], 5 * np.arange(25) / 100)


NAN = np.nan
WALK = np.random.default_rng(0).normal(size=(40, 2)).round(3)
COUNT = np.arange(40)


@pytest.mark.parametrize(
    ("text", "options", "names", "values"),
    [
        ("0,1\n0.5,2\n", {"header": False}, ("0", "1"), [[0, 1], [0.5, 2]]),
        ("100,200\n0.5,2\n", {"header": True}, ("100", "200"), [[0.5, 2]]),
        ("Title\n100,200\n0.5,2\n", {"header": True}, ("100", "200"), [[0.5, 2]]),
        ("a,b\nfoo,bar\n0.5,2\n", {"header": 1}, ("a", "b"), [[0.5, 2]]),
        ("a,b\n,\n1,2\n,\n", {"header": True}, ("a", "b"), [[NAN, NAN], [1, 2], [NAN, NAN]]),
        ("a\n\n1\n\n2\n", {"header": True}, ("a",), [[NAN], [1], [NAN], [2]]),
        ('a\n""\n1\n""\n2\n', {}, ("a",), [[NAN], [1], [NAN], [2]]),
        ("a,b\nNA,NA\n1,2\n", {}, ("a", "b"), [[NAN, NAN], [1, 2]]),
        ("1,25\n3,5\n", {"delimiter": ";"}, ("0",), [[1.25], [3.5]]),
        ("1,25\n3,5\n", {"delimiter": ","}, ("0", "1"), [[1, 25], [3, 5]]),
        ("time,100,200\n0,1,2\n0.5,3,4\n", {}, ("100", "200"), [[1, 2], [3, 4]]),
        ("label,a\n#,1\nt,2\n#,5\n", {"channels": "a"}, ("a",), [[1], [2], [5]]),
        ("label,a\n#,1\n2,2\nt,3\n#,5\n", {"channels": "a"}, ("a",), [[1], [2], [3], [5]]),
        ("# 1 5\n# 2 6\nt 3 7\n", {"channels": "1", "delimiter": " "}, ("1",), [[1], [2], [3]]),
        ("label a\n# 1\nt 2\nt 5\n", {"channels": "a"}, ("a",), [[1], [2], [5]]),
        ("# a b\n1 5\n2 6\n", {}, ("a", "b"), [[1, 5], [2, 6]]),
        ("#,a\n1,5\n2,6\n", {}, ("a",), [[5], [6]]),
        ("0,1,2,3\n0.5,1,1,1\n", {}, tuple("0123"), [[0.5, 1, 1, 1]]),
        ("a,b,mark\n1,2,go\n3,4,\n5,6,\n", {"channels": "a"}, ("a",), [[1], [3], [5]]),
    ],
)
def test_no_frame_is_lost_or_invented(read, text, options, names, values):
    signal = read(text, **options)
    assert signal.channels == names
    assert_array_equal(signal.data, values)


@pytest.mark.filterwarnings("ignore:Column .* counts evenly")
@pytest.mark.parametrize(
    ("columns", "rate"),
    [
        ({"time": COUNT / 50, "frame": COUNT + 1}, 50),
        ({"Zeit": COUNT / 50}, 50),
        ({"Temps (ms)": COUNT * 4}, 250),
        ({"time_us": COUNT * 500}, 2000),
        ({"Bild": COUNT + 700, "時間": (COUNT / 60).round(3)}, 60),
        ({"Frame": COUNT // 10 + 1, "Sub Frame": COUNT % 10}, None),
        ({"image": COUNT // 4, "part": COUNT % 4}, None),
        ({"time": COUNT / 50, "Uhr": COUNT * 20.0 + 0.5}, 50),
        ({"trial": COUNT // 20, "frame": COUNT % 20}, None),
        ({"Zeit": np.cumsum(np.random.default_rng(0).exponential(0.01, 40) + 1e-3)}, None),
        ({"timestamp": 1_700_000_000_000 + COUNT * 10}, None),
        ({"tick": COUNT * 1000 + np.random.default_rng(0).integers(90, size=40)}, None),
    ],
)
def test_counters_and_clocks_are_told_by_their_values(read, columns, rate):
    signal = read(pd.DataFrame(columns | {"a": WALK[:, 0], "b": WALK[:, 1]}).to_csv(index=False))
    assert (signal.channels, signal.rate) == (("a", "b"), rate)
    assert_array_equal(signal.data, WALK)


def test_a_counter_is_announced_and_can_be_asked_for(read):
    text = pd.DataFrame({"a": WALK[:, 0], "belt": 2.5 * COUNT}).to_csv(index=False)
    with pytest.warns(UserWarning, match="'belt' counts evenly"):
        assert read(text).channels == ("a",)
    assert read(text, channels=["belt", "a"]).channels == ("belt", "a")


def test_movement_in_one_direction_and_switches_are_channels(read):
    columns = {
        "reach": np.tanh(COUNT / 20 - 1),
        "walk": COUNT + np.sin(COUNT / 4),
        "hold": np.minimum(COUNT, 20),
        "heel": COUNT // 2 % 2,
    }
    assert read(pd.DataFrame(columns).to_csv(index=False)).channels == tuple(columns)


@pytest.mark.filterwarnings("ignore:Column 'Zeit' counts evenly")
@pytest.mark.parametrize("clock", ["time", "Zeit"])
def test_ramps_beside_a_clock_are_channels(read, clock):
    columns = {"force": 0.7 * COUNT, "x": 13 * COUNT + WALK[:, 0], "v_m/s": COUNT / 16}
    signal = read(pd.DataFrame({clock: COUNT / 100} | columns).to_csv(index=False))
    assert (signal.channels, signal.rate) == (tuple(columns), 100)


def test_noisy_walking_and_a_finger_called_index_are_channels(read):
    rng, frames = np.random.default_rng(0), np.arange(300)
    x = 13 * frames + 10 * np.sin(frames / 8) + rng.normal(0, 0.5, 300)
    text = pd.DataFrame({"x": x, "index": rng.random(300) // 0.9}).to_csv(index=False)
    assert read(text).channels == ("x", "index")


def test_rows_that_dropna_removed_are_missing_frames(read):
    values = np.where(np.isin(COUNT, [3, 4, 20])[:, None], NAN, WALK)
    assert_array_equal(
        read(pd.DataFrame(values, columns=["a", "b"]).dropna().to_csv()).data, values
    )


@pytest.mark.parametrize("order", ["when", "unit"])
@pytest.mark.parametrize("form", ["named", "bare", "text", "samples", "amplitude", "wide"])
def test_a_list_of_spikes_is_no_signal(read, order, form):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"unit": rng.integers(5, size=60), "when": rng.uniform(0, 9, 60).round(4)})
    table = table.sort_values([order, "when"])
    changes = {
        "text": {"unit": "n" + table.unit.astype(str)},
        "samples": {"when": (table.when * 30000).astype(int)},
        "amplitude": {"size": rng.random(60)},
        "wide": {"time": table.when, "size": rng.random(60), "depth": rng.random(60)},
    }
    with pytest.raises(ValueError, match="lists events"):
        read(table.assign(**changes.get(form, {})).to_csv(index=False, header=form != "bare"))


def test_spikes_that_share_their_times_are_no_signal(read):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="lists events"):
        read(rows(rng.integers(50, size=300), np.sort(rng.integers(150, size=300)) / 1000))


def rows(*columns, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


A, B = WALK.T
DEVICES = "Devices\n1000\n,,Amp,,\nFrame,Sub Frame,TA,SO\n,,V,V\n" + rows(
    COUNT // 10, COUNT % 10, A, B
)
MARKERS = "Trajectories\n100\n,,S:HIP,S:TOE\nFrame,Sub Frame,X,X\n,,mm,mm\n" + rows(
    COUNT, 0 * COUNT, A, B
)
EXPORTS = {
    "emgworks": (
        "Label: TA Sampling frequency: 2e+003\nX[s],TA,X[s],SO\n"
        + rows(COUNT / 2000, A, COUNT / 2000, B),
        ("TA", "SO"),
        2000,
    ),
    "discover": (
        "Application:, Trigno Discover (1.7.0)\nCollection Length (seconds):, 0.04\n"
        "TA (11), , SO (12)\nsensor mode: 40, , sensor mode: 40\n"
        + "EMG 1 Time Series (s), EMG 1 (mV), EMG 1 Time Series (s), EMG 1 (mV)\n"
        + ", 1000 Hz, , 1000 Hz\n, 0.001 s, , 0.001 s\n"
        + rows(COUNT / 1000, A, COUNT / 1000, B, delimiter=", "),
        ("TA (11)_EMG 1 (mV)", "SO (12)_EMG 1 (mV)"),
        1000,
    ),
    "discover without times": (
        "TA, SO\nmode: 40, mode: 40\nEMG, EMG\n1259.2593 Hz, 1259.2593 Hz\n" + rows(A, B),
        ("TA_EMG", "SO_EMG"),
        1259.2593,
    ),
    "vicon devices": (DEVICES, ("TA", "SO"), 1000),
    "vicon markers": (MARKERS + "\n", ("S:HIP_X", "S:TOE_X"), 100),
    "deeplabcut": (
        "scorer,net,net\nindividuals,m1,m2\nbodyparts,paw,paw\ncoords,x,x\n" + rows(COUNT, A, B),
        ("m1_paw_x", "m2_paw_x"),
        None,
    ),
    "opensim": (
        "name walk\ndatacolumns 3\nrange 0 0.39\n\nIn degrees.\nendheader\ntime\thip\tknee\n"
        + rows(COUNT / 100, A, B, delimiter="\t     "),
        ("hip", "knee"),
        100,
    ),
    "trc": (
        "PathFileType\t4\t(X/Y/Z)\ta.trc\nDataRate\tCameraRate\tNumFrames\tUnits\n60\t60\t40\tmm\n"
        "Frame#\tTime\tHIP\t\n\t\tX1\tY1\n\n" + rows(COUNT + 1, COUNT / 60, A, B, delimiter="\t"),
        ("HIP_X", "HIP_Y"),
        60,
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("program", EXPORTS)
def test_exports_of_motion_and_emg_programs(tmp_path, program):
    text, names, rate = EXPORTS[program]
    path = tmp_path / {"opensim": "a.sto", "trc": "a.trc"}.get(program, "a.csv")
    path.write_text(text)
    signal = read_signal(path)
    assert (signal.channels, signal.rate) == (names, rate)
    assert_array_equal(signal.data, WALK)


def test_a_vicon_file_with_two_sections(read):
    with pytest.raises(ValueError, match=r"--variable.*Devices, Trajectories"):
        read(f"{DEVICES}\n{MARKERS}")
    for section, rate in (("Devices", 1000), ("Trajectories", 100)):
        signal = read(f"{DEVICES}\n{MARKERS}", variable=section)
        assert signal.rate == rate
        assert_array_equal(signal.data, WALK)


@pytest.mark.parametrize("padding", ["", 0])
def test_slower_sensors_keep_their_own_clock(read, padding):
    slow = [[*(COUNT[:10] / 250), *[padding] * 30], [*[7] * 10, *[padding] * 30]]
    text = "X[s],EMG,X[s],ACC\n" + rows(COUNT / 1000, A, *slow)
    assert_array_equal(read(text).data, np.c_[A, [7] * 37 + [NAN] * 3])
    assert read(text, channels="ACC").rate == 250


def test_likelihoods_are_not_positions(read):
    text = "scorer,n,n,n\nbodyparts,paw,paw,paw\ncoords,x,y,likelihood\n" + rows(COUNT, A, B, B)
    assert read(text).select().channels == ("paw_x", "paw_y")
