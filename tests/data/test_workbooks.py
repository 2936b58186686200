"""The older and the open spreadsheet formats, written by other libraries than ours."""

from datetime import date

import pandas as pd
import pytest

from multilat import MultilatError, read_dataset

HEADER = ["code", "price", "day", "town", "tags"]
ROWS = [
    ["007", 1.5, date(2024, 1, 31), "Málaga", "a|b"],
    ["012", 2, date(2024, 2, 1), "北京", "b"],
]
CLEAN = "\n".join(",".join(map(str, row)) for row in [HEADER, *ROWS])


def write_xls(path):
    xlwt = pytest.importorskip("xlwt")
    workbook, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    sheet = workbook.add_sheet("Sales")
    for row, cells in enumerate([["Sales of 2024"], [], HEADER, *ROWS]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, *[dated] * isinstance(cell, date))
    workbook.save(path)


def write_ods(path):
    pytest.importorskip("odf")
    pd.DataFrame(ROWS, columns=HEADER).to_excel(path, index=False, startrow=2)


@pytest.fixture(params=[write_xls, write_ods])
def workbook(request, tmp_path):
    request.param(path := tmp_path / f"sales.{request.param.__name__[-3:]}")
    return path


def test_a_workbook_reads_as_the_clean_file(workbook, read):
    found, clean = read_dataset(workbook, "tags"), read(CLEAN, "tags")
    assert (found.X.rows(), found.y) == (clean.X.rows(), clean.y)
    assert found.layout.columns == clean.layout.columns


def test_a_cut_workbook_is_explained(workbook):
    workbook.write_bytes(workbook.read_bytes()[:900])
    with pytest.raises(MultilatError, match=r"Cannot read .*cut short"):
        read_dataset(workbook, "tags")
