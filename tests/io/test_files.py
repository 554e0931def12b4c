import csv

from skprim.io._files import write_csv


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(tmp_path / "a.csv", ["=name", "x"], [["@", -1.5], [" +1", 2], ['ʃ,"\n', None]])
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["'=name", "x"], ["'@", "-1.5"], ["' +1", "2"], ['ʃ,"\n', ""]]
