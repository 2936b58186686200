"""Rows are numbered as a spreadsheet shows them."""

import numpy as np
import pytest
import xlsxwriter

from multilat import open_shards, read_dataset

# The size in each row is that row's number.
SHEET = 'Stock\n\nsize,note,label\n4,"two\nlines",a\n5,x,\n\n,,\n8,x,b\n\n\n11,x,a\n12,x,b\n'


def test_titles_blank_lines_and_unlabelled_rows_count(read):
    rows = read(SHEET)
    assert rows.row_numbers.tolist() == rows.X["size"].to_list() == [4, 8, 11, 12]
    assert rows.take([3, 1]).row_numbers.tolist() == [12, 8]


@pytest.mark.usefixtures("small_blocks")
def test_blocks_go_on_counting(save):
    lines = [f"{row},{row % 2}" if row % 17 else "" for row in range(2, 300)]
    blocks = list(open_shards(save("\n".join(["size,label", *lines]))))
    assert len(blocks) > 2
    for block in blocks:
        assert block.row_numbers.tolist() == block.X["size"].to_list()


def test_a_table_that_starts_lower_in_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "data.xlsx") as book:
        sheet = book.add_worksheet()
        for number, cells in {3: ["size", "label"], 4: [4, "a"], 6: [6, "b"]}.items():
            sheet.write_row(f"B{number}", cells)
    assert read_dataset(tmp_path / "data.xlsx").row_numbers.tolist() == [4, 6]


def test_records_count_from_one(read):
    records = '{"x": 1, "label": "a"}\n{"x": 2}\n{"x": 3, "label": "b"}\n'
    np.testing.assert_array_equal(read(records, name="data.jsonl").row_numbers, [1, 3])
