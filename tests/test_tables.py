"""A table gives what its clean copy gives, or a message with the row and the cause."""

import datetime
import io
import math
import zipfile

import openpyxl
import pytest
from table_forms import FORMS, text, workbook

from paperstruct.errors import OutputError, TableError
from paperstruct.tables import read_table
from paperstruct.tables.write import write_csv

ROWS = [
    ["name", "same_source", "score"],
    ["007", "1", "0.5"],
    ["Crème, 80 g", "no", "-1.25"],
    ["Müller; A4", "TRUE", "12"],
]


@pytest.fixture
def read(tmp_path):
    def read_content(content, required=("same_source", ("score", "distance"))):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, required=required)

    return read_content


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_clean_table(form, read):
    table = read(FORMS[form](ROWS))
    assert (len(table.columns), len(table)) == (3, 3)
    assert table.text("name") == ["007", "Crème, 80 g", "Müller; A4"]
    assert table.flags("Same-Source").tolist() == [True, False, True]
    assert table.numbers("score").tolist() == [0.5, -1.25, 12]


@pytest.mark.parametrize("save", [text, workbook])
def test_rows_are_numbered_as_a_spreadsheet_shows_them(save, read):
    rows = [["Title"], [], ROWS[0], ["two\nlines", "1", "1"], [], ["b", "0", "2"]]
    assert list(read(save(rows)).row_numbers) == [4, 6]


@pytest.mark.parametrize(
    ("delimiter", "cells", "values"),
    [
        (",", ["1.234", "inf", "-Inf", "1E-3"], [1.234, math.inf, -math.inf, 0.001]),
        (",", ["1,234.5", "1,234"], [1234.5, 1234]),
        (",", ["\u22120.5", "1 200"], [-0.5, 1200]),
        (";", ["1,234", "2"], [1.234, 2]),
        (";", ["1.234,5", "1.234", "1,5E-03", "-inf"], [1234.5, 1234, 0.0015, -math.inf]),
        (";", ["1.234", "0.5"], [1.234, 0.5]),
        ("\t", ["1,234", "0,5"], [1.234, 0.5]),
    ],
)
def test_a_column_has_one_decimal_mark(delimiter, cells, values, read):
    table = read(text([ROWS[0], *(["a", "1", cell] for cell in cells)], delimiter))
    assert table.numbers("score").tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("same_source,score\n1,2\n0,\n", "row 3: score is empty"),
        ("same_source,score\n1,2\n0\n", "row 3: score is empty"),
        ("same_source,score\n1,NaN\n", "row 2: score is 'NaN'"),
        ("same_source,score\n1,1_0\n", "row 2: score is '1_0'"),
        ("same_source;score\n1;0,5\n0;#DIV/0!\n", "row 3: score is '#DIV/0!'"),
        ("same_source;score\n1;0,5\n0;0.5\n", "row 3: .* another decimal mark"),
        ("same_source\tscore\n1\t2\n0\t1,234\n", "row 3: .* decimals or thousands"),
        ("same_source;score\n1;987\n0;1.234\n", "row 3: .* decimals or thousands"),
        ("same_source,score\n1,0,5\n", "row 2: 3 cells under 2 headings"),
        ("id,same_source,score\n1,1,0,5\n2,0,1,5\n", "row 2: 4 cells under 3 headings"),
        ("score same_source\n0.5 1 0\n0.7 0 1\n", "row 2: 3 cells under 2 headings"),
        ("same_source\tscore\n1\t0\t5\n1\t1\t6\n", "row 2: 3 cells under 2 headings"),
        ("same_source n score\n1 1 2\n0 3\n", "row 3: 2 cells under 3 headings"),
        ('"same_source" "score"\n"1" TRUE NA\n', "row 2: score is 'NA'"),
        ("same_source,score\n1,2\n\n2,2\n", "row 4: same_source is '2'"),
        ('same_source,score,note\n1,2,"open\n0,3,x\n', "row 2: a quotation mark"),
        ("same_source,score,Score\n1,2,3\n", "row 1: two columns are 'score'"),
        ("same_source,value\n1,2\n", "no column score or distance.*same_source, value"),
        ("\n\n", "is empty"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        pytest.param(workbook(ROWS)[:900], "not a readable xlsx", id="cut workbook"),
        pytest.param(workbook(ROWS, ROWS), "each hold such a table", id="two worksheets"),
    ],
)
def test_what_would_need_a_guess_is_refused(content, message, read):
    with pytest.raises(TableError, match=rf"table\.csv.*{message}"):
        table = read(content)
        table.numbers("score")
        table.flags("same_source")


def test_an_unknown_column_lists_those_present(read):
    with pytest.raises(TableError, match="no column 'lr'; its columns are name, same_source"):
        read(text(ROWS)).numbers("lr")


def test_a_missing_table_is_named(tmp_path):
    with pytest.raises(TableError, match=r"absent\.csv"):
        read_table(tmp_path / "absent.csv", required=["a"])


def formatted(*cells):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["sheet"])
    for row, (value, number_format) in enumerate(cells, 2):
        book.active.cell(row, 1, value).number_format = number_format
    book.save(stream)
    return stream.getvalue()


def test_workbook_cells_read_as_they_are_shown_but_never_rounded(read):
    shown = {
        "007": (7, "000"),
        "12": (12.0, "General"),
        "2021.1": (2021.1, "General"),
        "2021.10": (2021.1, "0.00"),
        "03.0": (3, "00.0#"),
        "-1.500": (-1.5, "#,##0.000_);[Red](#,##0.000)"),
        "0.12345": (0.12345, "0.00"),
        "1e-07": (1e-7, "0.00"),
        "600": (600, '0" dpi"'),
        "2024-02-01": (datetime.date(2024, 2, 1), "yyyy-mm-dd"),
    }
    assert read(formatted(*shown.values()), ["sheet"]).text("sheet") == list(shown)
    labels = read(formatted((1, "0.000"), (0, "00")), ["sheet"])
    assert labels.flags("sheet").tolist() == [True, False]
    with pytest.raises(TableError, match=r"row 3: cell A3 differs .* only by its number format"):
        read(formatted((7, '"A"0'), (7, r"\B0")), ["sheet"]).text("sheet")


@pytest.mark.parametrize(
    "content",
    [
        "same_source score\n1 0.5\n0 -2\n",
        "  same_source   score \r\n7        TRUE     0.5 \r\n\r\n12      FALSE    -2.0\r\n",
        '"same source" "score"\n"a b" TRUE 0,5\n"c" FALSE -2\n',
        "same_source\tscore\t\n1\t1\t0.5\t\n2\t0\t-2\t\n",
        "same_source;score\n1;1;0,5\n2;0;-2\n",
        "same_source,score\ntarget,0.5,\nNon-Target,-2,\n",
        "same_source and score of pairs\nsame_source,score\ntgt,0.5\nimp,-2\n",
    ],
)
def test_spaces_row_names_and_trial_words(content, read):
    table = read(content)
    assert table.flags("same_source").tolist() == [True, False]
    assert table.numbers("score").tolist() == [0.5, -2]


def test_a_merged_cell_fills_its_rows_but_makes_none(read):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in (["Title"], ["side", "dpi_x", "dpi_y"], [], ["front", 600], ["back"], [], ["x"]):
        book.active.append(row)
    for cells in ("A1:C1", "A2:A3", "B4:C6", "A5:A6"):
        book.active.merge_cells(cells)
    book.save(stream)
    table = read(stream.getvalue(), ["side"])
    assert table.text("side") == ["front", "back", "x"]
    assert table.text("dpi_x") == table.text("dpi_y") == ["600", "600", ""]


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("><f>A2</f><v/>", None),
        ("><f>A2</f><v>0</v>", None),
        ("><f>A2</f><v>600</v>", "600"),
        (' t="str"><f>""</f><v></v>', ""),
    ],
)
def test_a_formula_with_no_stored_value_is_refused_by_its_cell(stored, shown, read):
    stream = io.BytesIO()
    book = zipfile.ZipFile(io.BytesIO(workbook([["side", "dpi"], ["front", 77]])))
    with zipfile.ZipFile(stream, "w") as changed:
        for name in book.namelist():
            changed.writestr(name, book.read(name).replace(b' t="n"><v>77</v>', stored.encode()))
    table = read(stream.getvalue(), ["side"])
    assert table.text("side") == ["front"]
    if shown is None:
        with pytest.raises(TableError, match="row 2: cell B2 holds a formula with no stored value"):
            table.text("dpi")
    else:
        assert table.text("dpi") == [shown]


def test_formulas_are_made_inert_and_numbers_stay():
    stream = io.StringIO()
    write_csv(stream, ["=a"], [["=1+1", "@x", "-odd", " +x", "-0.5", -2.5, "a-b", None]])
    assert stream.getvalue().splitlines() == ["'=a", "'=1+1,'@x,'-odd,' +x,-0.5,-2.5,a-b,"]


@pytest.mark.parametrize(("name", "start"), [("plain", b"name"), ("紙 é", b"\xef\xbb\xbfname")])
def test_a_written_file_is_marked_as_utf8_where_that_matters(name, start, tmp_path):
    path = tmp_path / "out.csv"
    write_csv(path, ["name", "score"], iter([[name, 0.1 + 0.2]]))
    table = read_table(path, required=["name"])
    assert path.read_bytes().startswith(start)
    assert (table.text("name"), table.numbers("score")[0]) == ([name], 0.1 + 0.2)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    write_csv(path, ["a"], [["old"]])
    with pytest.raises(ZeroDivisionError):
        write_csv(path, ["a"], ([1 / n] for n in (1, 0)), overwrite=True)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("a\nold\n", [path])
    with pytest.raises(OutputError, match="folder does not exist"):
        write_csv(tmp_path / "absent" / "out.csv", ["a"], [])
