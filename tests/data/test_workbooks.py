"""Every kind of workbook that `tk.read` claims, written by another library."""

import numpy as np
import pandas as pd
import pytest
import tiekit as tk
import xlwt

TIES = [["Source", "Target", "Weight"], ["José", "007", 1.5], ["007", "NA", 2], ["NA", 12, 1250.25]]
PEOPLE = [["id", "grade", "member"], ["José", 7, True], ["007", 8, False], ["NA", "", True]]
PEOPLE += [[12, 9.5, False]]
CLEAN = tk.Network(
    [("José", "007", 1.5), ("007", "NA", 2), ("NA", "12", 1250.25)],
    {
        "id": ["José", "007", "NA", "12"],
        "grade": [7, 8, np.nan, 9.5],
        "member": [True, False, True, False],
    },
    directed=True,
)
NOTES = [["Read me"], ["Collected in May"]]


@pytest.fixture(params=["xlsx", "xls", "ods"])
def save(request, tmp_path):
    def write(**sheets):
        path = tmp_path / f"book.{request.param}"
        if request.param != "xls":
            with pd.ExcelWriter(path) as book:
                for name, rows in sheets.items():
                    table = pd.DataFrame([dict(enumerate(row)) for row in rows], dtype=object)
                    table.to_excel(book, sheet_name=name, header=False, index=False)
            return path
        book = xlwt.Workbook()
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for place, row in enumerate(rows):
                for column, cell in enumerate(row):
                    sheet.write(place, column, cell)
        book.save(path)
        return path

    return write


def test_ties_and_nodes_among_titles_and_notes(save):
    ties = [["Friends in May"], [], *([None, *row] for row in TIES)]
    path = save(notes=NOTES, people=PEOPLE, ties=ties, blank=[])
    assert tk.read(path, directed=True, value="weight") == CLEAN


def test_a_matrix_beside_notes(save):
    path = save(notes=NOTES, ties=[["", *"abc"], ["a", 0, 1, 0], ["b", 1, 0, 1], ["c", 0, 1, 0]])
    assert tk.read(path) == tk.Network([("a", "b"), ("b", "c")])


def test_a_fault_is_placed_by_its_row_in_the_sheet(save):
    with pytest.raises(tk.InputError, match=r"Row 7 of the edge list .* holds 'many'"):
        tk.read(save(ties=[[], [], *TIES, ["José", 12, "many"]]), value="weight")


def test_a_cut_file(save):
    path = save(ties=TIES)
    path.write_bytes(path.read_bytes()[:600])
    with pytest.raises(tk.InputError, match="not a readable workbook"):
        tk.read(path)


def test_a_failed_formula_is_not_an_unobserved_dyad(tmp_path):
    table = pd.DataFrame([*TIES[1:], ["José", 12, "#DIV/0!"]], columns=TIES[0])
    table.to_excel(tmp_path / "ties.xlsx", index=False)
    with pytest.raises(tk.InputError, match=r"Row 5 .* holds '#DIV/0!'"):
        tk.read(tmp_path / "ties.xlsx", value="weight")
