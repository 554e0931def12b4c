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
    assert_array_equal(read(pd.DataFrame(values, columns=columns).to_csv(index=index)).data, values)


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
        (CLEAN.replace("ʃ\n", "ʃ\ns,mm,mm\n"), "Lines 1 and 2.*units"),
        (CLEAN.replace("30.5", '"1,030.5"'), "Line 3.*thousands"),
        (CLEAN.replace("30.5", '"30.5'), "Line 3.*quotation mark"),
        (CLEAN + CLEAN.partition("\n")[2], "time of frame 4.*increase"),
        (CLEAN + "1e9,1,1\n", "GiB"),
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
