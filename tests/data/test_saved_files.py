"""Files as people save them give the same result as the clean file, or name the cause."""

import bz2
import gzip
import io
import lzma
import zipfile
from datetime import date, datetime

import polars as pl
import pytest

from multilat.errors import MultilatError

CLEAN = "size,city,label\n1234.5,Zürich,a\n2.25,São Paulo,b\n3.5,Oslo,a\n"
ROWS = [(1234.5, "Zürich"), (2.25, "São Paulo"), (3.5, "Oslo")]
GERMAN = "size;city;label\n1.234,5;Zürich;a\n2,25;São Paulo;b\n3,5;Oslo;a\n"


def zipped(text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("inner.csv", text)
    return buffer.getvalue()


SAVED = {
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf16-no-bom.csv": CLEAN.encode("utf-16-le"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "german.csv": GERMAN,
    "excel-hint.csv": "sep=;\n" + GERMAN,
    "thousands.csv": CLEAN.replace("1234.5", '"1,234.5"'),
    "title.csv": "Sales in 2024\n\n" + CLEAN,
    "comments.csv": "# Sales, by city\n# 2024\n" + CLEAN,
    "padded-title.csv": "Sales,,\n,,\n" + CLEAN,
    "empty-rows.csv": CLEAN.replace("a\n", "a\n\n,,\n  \n"),
    "spaces.csv": CLEAN.replace(",", ", ").replace("Oslo", '"Oslo"'),
    "last-column-empty.csv": CLEAN.replace("\n", ",\n"),
    "pandas.csv": ",size,city,label\n0,1234.5,Zürich,a\n1,2.25,São Paulo,b\n2,3.5,Oslo,a\n",
    "units.csv": CLEAN.replace("5,", "5 kg,"),
    "odd [1] *.CSV": CLEAN.rstrip(),
    "a.csv.gz": gzip.compress(CLEAN.encode()),
    "a.csv.bz2": bz2.compress(CLEAN.encode()),
    "a.csv.xz": lzma.compress(CLEAN.encode()),
    "a.csv.zip": zipped(CLEAN),
}


@pytest.mark.parametrize("name", SAVED)
def test_gives_the_clean_files_result(read, name):
    data = read(SAVED[name], name=name)
    assert (data.X.rows(), data.feature_names) == (ROWS, ["size", "city"])
    assert data.y.tolist() == ["a", "b", "a"]


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("gbk", "体育"), ("cp1252", "José"), ("cp1252", "5 €"), ("cp1251", "привет"), ("utf-8", "é")],
)
@pytest.mark.parametrize("plain_rows", [1, 60_000])
def test_one_foreign_word_in_an_english_file(read, encoding, word, plain_rows):
    text = "text,label\n" + "hello,a\n" * plain_rows + f"{word},b\n"
    assert read(text.encode(encoding)).X["text"][-1] == word


def test_wrong_encoding_names_the_option(read):
    with pytest.raises(MultilatError, match=r"rich.*--encoding"):
        read(CLEAN.encode("cp1252"), encoding="utf-8")


def test_quotes_and_line_breaks_stay_in_their_cells(read):
    data = read('text,label\r\n"one\r\ntwo, ""2""",a\r\n5" disk,b\r\nplain,a\r\n')
    assert data.X["text"].to_list() == ['one\ntwo, "2"', '5" disk', "plain"]


def test_tsv_whose_quotes_are_only_text_loses_no_row(read):
    data = read('text\tlabel\n"Stop\ta\nmiddle\tb\nhe said"\ta\n', name="a.tsv")
    assert data.X["text"].to_list() == ['"Stop', "middle", 'he said"']


def test_file_without_column_names_keeps_its_first_row(read):
    data = read("5.1,3.5,setosa\n4.9,3.0,setosa\n6.3,3.3,virginica\n5.8,2.7,virginica\n")
    assert data.X.row(0) == (5.1, 3.5)
    assert data.y.tolist() == ["setosa", "setosa", "virginica", "virginica"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,label\n1,2,x\n3,4\n5,6,y\n", "Line 3 has 2 cells"),
        ('a,b,label\n1,"two\nlines",x\n3,4,y\n5,6', "Line 5 has 2 cells"),
        ("a,b,label\n1,2,x\n3,4,y\n3,4,5,y\n", "Line 4 has 4 cells"),
        ('a,b,label\n1,2,x\n3,"cut off', "line 3 has a quote"),
        ("a,a,label\n1,2,x\n", "More than one column is called 'a'"),
        ("a,b,label\nkg,cm,\n1,2,x\n3,4,y\n", "'kg', 'cm' where the others have numbers"),
        ("id,n,label\na,1,x\nb,2,y\nTotal,3,\n", "adds up the others"),
        ('n,label\n"1,234",x\n"5,678",y\n', "'n'.*'1,234'.*--decimal"),
        ("n;label\n1.234;x\n5.678;y\n", "'n'.*'1.234'.*--decimal"),
        ("day,label\n01/02/2024,x\n03/04/2024,y\n", "'day'.*--date-order"),
        ("a,label\n", "no rows"),
        ("", "empty"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
    ],
)
def test_broken_or_ambiguous_file_names_the_cause(read, text, cause):
    with pytest.raises(MultilatError, match=rf"data\.csv.*{cause}"):
        read(text)


def test_options_settle_ambiguous_numbers_and_dates(read):
    text = 'n,day,label\n"1,234",01/02/2024,x\n'
    assert read(text, decimal=".", date_order="dmy").X.row(0) == (1234, date(2024, 2, 1))
    assert read(text, decimal=",", date_order="mdy").X.row(0) == (1.234, date(2024, 1, 2))


def test_other_columns_settle_an_ambiguous_one(read):
    assert read("n;m;label\n1.234;0,5;x\n").X.row(0) == (1234, 0.5)
    assert read('n,m,label\n"1,234",0.5,x\n').X.row(0) == (1234, 0.5)


@pytest.mark.parametrize(
    "written",
    [
        "2024-01-31",
        "2024/1/31",
        "31/01/2024",
        "1/31/24",
        "31.01.2024",
        "31-Jan-24",
        "January 31, 2024",
    ],
)
def test_date_spellings(read, written):
    assert read(f'day,label\n"{written}",x\n').X["day"].to_list() == [date(2024, 1, 31)]


@pytest.mark.parametrize(
    "written", ["2024-01-31 13:05", "2024-01-31T14:05:00+01:00", "1/31/2024 1:05 PM"]
)
def test_times_are_read_in_utc(read, written):
    assert read(f"at,label\n{written},x\n").X["at"].to_list() == [datetime(2024, 1, 31, 13, 5)]


@pytest.mark.parametrize("stray", ["n/a", "#DIV/0!", "?", "about 12"])
def test_one_stray_cell_leaves_a_column_numeric(read, stray):
    data = read(f"n,label\n1.5,a\n{stray},b\n3,a\n4,b\n")
    assert data.X["n"].to_list() == [1.5, None, 3, 4]
    assert "Cells of 'n' read as missing, not a number: 1." in data.notes


def test_codes_and_categories_stay_as_written(read):
    data = read(
        "zip,id,kids,country,label\n007,12345678901234567890,1,NA,a\n123,2,3+,DE,b\n5,3,3+,NA,a\n"
    )
    assert data.X.row(0) == ("007", "12345678901234567890", "1", "NA")


def test_types_can_be_forced(read):
    data = read("zip,n,label\n10,007,a\n", types={"ZIP": "string", "n": "number"})
    assert data.X.row(0) == ("10", 7)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_column_names_that_look_like_patterns(read, name):
    frame = pl.DataFrame(
        {"*": [" u", "v"], "^a.*$": ["1", "n/a"], "ab": [3, 4], "^l$": ["x", None]}
    )
    buffer = io.BytesIO()
    (frame.write_csv if name == "a.csv" else frame.write_parquet)(buffer)
    data = read(buffer.getvalue(), "^l$", name, types={"^a.*$": "number"})
    assert data.X.to_dict(as_series=False) == {"*": ["u"], "^a.*$": [1], "ab": [3]}


def test_label_columns_that_look_like_patterns(read):
    data = read("text,*,^a.*$\nhi,x,\nho,,x\n", ["*", "^a.*$"])
    assert (data.y.columns, data.y.rows()) == (["*", "^a.*$"], [(1, 0), (0, 1)])


def test_large_file_with_late_surprises(read, small_blocks, monkeypatch):
    monkeypatch.setattr("multilat.data.formats.delimited_plan._HEAD_CHARACTERS", 100)
    rows = "".join(f"{row},{row}.5,{900 - row},{row % 3}\n" for row in range(300))
    data = read(f"n,x,code,label\n{rows}0.25,n/a,007,007\n")
    assert data.X.row(299) == (299, 299.5, "601")
    assert data.X.row(300) == (0.25, None, "007")
    assert data.label_names == ["0", "007", "1", "2"]
    with pytest.raises(MultilatError, match="Line 302 has 3 cells"):
        read(f"n,x,code,label\n{rows}1,2.5,300\n{rows}")


def test_files_joined_end_to_end_repeat_their_header(read):
    data = read(CLEAN + CLEAN)
    assert data.X.rows() == ROWS * 2
    assert "Repeats of the column names, left out: 1." in data.notes


def test_percentages_are_fractions_as_in_a_spreadsheet(read):
    data = read("share,label\n12.5%,a\n50%,b\n")
    assert data.X["share"].to_list() == [0.125, 0.5]
    assert "Read 'share' as fractions." in data.notes


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("shift", range(3))
def test_long_chinese_file(read, encoding, shift):
    text = "t" * shift + "ext,label\n" + "今天的比赛非常精彩,体育\n" * 12_000
    assert read(text.encode(encoding)).label_names == ["体育"]


@pytest.mark.parametrize("negative", ["(1,200.50)", "1,200.50-", "($1,200.50)"])
def test_negatives_as_accountants_write_them(read, negative):
    data = read(f'balance,label\n"{negative}",a\n3.5,b\n"{negative}",a\n7,b\n')
    assert data.X["balance"].to_list() == [-1200.5, 3.5, -1200.5, 7]


def test_a_label_with_a_stray_full_stop_is_pointed_out(read):
    assert "full stop: 'gold.'" in " ".join(read("n,label\n1,gold\n2,gold.\n3,tin\n").notes)
