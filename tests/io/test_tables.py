import io
from pathlib import Path

import pytest

import kinlens
from kinlens.io.tables import read_table

TEXT = "a,b\r\nZoë’s.jpg,Müller.jpg\r\n"
CELLS = [{"a": "Zoë’s.jpg", "b": "Müller.jpg"}]


def read_cells(source):
    return [row.cells for row in read_table(source, ("a", "b")).rows]


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "cp1252", "utf-16")),
        f"\ufeff{TEXT}".replace(",", "\t").encode("utf-16-be"),
        TEXT.replace("\n", "").encode(),
    ],
)
def test_spreadsheet_encodings_give_the_same_cells(tmp_path, content):
    (path := tmp_path / "pairs.csv").write_bytes(content)
    assert read_cells(path) == read_cells(io.BytesIO(content)) == CELLS


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('a,b\n1,2\n"3,4\n5,6\n', 3),
        ('a,b\n1,2\n3,"4', 3),
        ('a,b\n"1,2\n3,4\n"5",6\n', 2),
        ('a,b\n"1,2\n3",4\n', 2),
        ('a,b,note\n1,2,"x\n3,4,y\n', 2),
        ('"a,b\n1,2\n', 1),
        pytest.param('a,b\n"1,2\n' + "3,4\n" * 50_000, 2, id="over the field limit"),
    ],
)
def test_unclosed_quote_is_an_error_that_names_its_line(text, line):
    with pytest.raises(kinlens.DataError, match=f"line {line}: a quote is not closed"):
        read_cells(io.StringIO(text))


def test_harmless_quotes_are_accepted():
    cells = read_cells(io.StringIO('a,b,note\n1,2,"two\nlines"\n"3" , 4,5" tall\n'))
    assert [list(row.values()) for row in cells] == [
        ["1", "2", "two\nlines"],
        ["3", "4", '5" tall'],
    ]


def test_directory_is_that_of_the_file_or_the_current_one(tmp_path):
    (path := tmp_path / "pairs.csv").write_bytes(TEXT.encode("utf-8-sig"))
    with path.open(encoding="utf-8") as file:
        assert read_table(file, ("a", "b")).directory == tmp_path
    assert read_table(io.StringIO(TEXT), ("a", "b")).directory == Path()


def test_data_frames_are_read_through_their_csv_methods():
    class PandasFrame:
        def to_csv(self, index=True):
            return "" if index else TEXT

    class PolarsFrame:
        def write_csv(self):
            return TEXT

    assert read_cells(PandasFrame()) == read_cells(PolarsFrame()) == CELLS


@pytest.mark.parametrize("source", [None, 3, b"a,b", [("a", "b")], {"a": [1]}])
def test_other_types_raise_a_data_error(source):
    with pytest.raises(kinlens.DataError, match="A table must be"):
        read_cells(source)
