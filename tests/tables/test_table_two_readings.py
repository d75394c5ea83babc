"""What may be read in two ways stays as written, and what a format says is taken at its word."""

import io
from datetime import timedelta

import openpyxl
import pytest
from odf import table
from odf.opendocument import OpenDocumentSpreadsheet


def column(cells):
    """A table with these cells as its first feature, each twice."""
    rows = (f"{cell},{row * 7 % 11 + 0.5},{row * 5 % 13 / 4}\n" for row, cell in enumerate([*cells, *cells]))
    return "c,x,y\n" + "".join(rows)


def categories(dataset):
    return [name.partition("=")[2] for name in dataset.feature_names if "=" in name]


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "1-", "2-"],
        ["1A", "2A", "3A"],
        ["101B", "102B", "205B"],
        ["1 a", "2 a", "3 a"],
        ["(1)", "(2)", "(3)"],
        ["AA", "Aa", "aa"],
        ["AaBb", "aaBB", "aabb"],
        ["CO", "Co", "Ni"],
        ["hAd", "had", "hid"],
    ],
)
def test_grades_codes_and_genotypes_stay_as_written(read, cells):
    dataset = read(column(cells))
    assert categories(dataset) == cells
    assert any("as written" in note or "apart" in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["120-", "35", "7-"], [-120, 35, -7]),
        (["(3)", "5", "(12)"], [-3, 5, -12]),
        (["1.5A", "2A", "3.25A"], [1.5, 2, 3.25]),
        (["1 kg", "2 kg", "3 kg"], [1, 2, 3]),
        (["5g", "7g", "12g"], [5, 7, 12]),
        (["280 K", "300 K", "320 K"], [280, 300, 320]),
        (["5%", "0", "50%"], [0.05, 0, 0.5]),
    ],
)
def test_negatives_and_units_that_leave_no_doubt(read, cells, values):
    assert read(column(cells)).X[:3, 0].tolist() == values


def test_words_that_differ_only_in_case_are_one(read):
    assert categories(read(column(["Bern", "bern", "Bern", "Chur", "Zug", "ZUG"]))) == ["Bern", "Chur", "Zug"]
    assert read(column(["M", "F", "m", "f"])).X[:4, 0].tolist() == [1, 0, 1, 0]


def test_namibia(read):
    text = column(["NA", "NO", "ZA"])
    advice = next(note for note in read(text).notes if note.startswith("Dropped 2 rows"))
    assert "--not-missing NA" in advice and "--missing fill" not in advice
    assert any("--not-missing NA" in note for note in read(text, missing="fill").notes)
    assert categories(read(text, not_missing="NA")) == ["NA", "NO", "ZA"]
    assert not any("--not-missing" in note for note in read(column(["NA", "fixed", "normal"])).notes)


RATED = "rating,x,y\ngood,1,2.5\npoor,2,3\ngood,4,1\npoor,5,7.5\n"


@pytest.mark.parametrize(
    ("footer", "rows"),
    [
        ("average,9,4\n", 5),
        ("average,9,4\nSource: own work,,\n", 5),
        ("Average,3,3.5\n", 4),
        ("Total,12,14\nMean,3,3.5\n", 4),
        ("Total,,14\n", 4),
    ],
)
def test_a_last_row_is_a_summary_only_if_its_numbers_say_so(read, footer, rows):
    assert read(RATED + footer).y.tolist() == [2.5, 3, 1, 7.5, 4][:rows]


def test_a_total_that_is_not_the_sum_is_a_question(read, refusal):
    text = RATED + "total,9,4\n"
    assert "line 6 ('total') may be data or a total" in refusal(text)
    assert [len(read(text, skip_footer=count).y) for count in (0, 1)] == [5, 4]


def test_a_very_long_quoted_field(read):
    long = '"' + 'one, ""two""\n' * 16_000 + 'end"'
    dataset = read(column([long, "b", "c"]))
    assert len(long) > 200_000
    assert dataset.X[:3, :3].tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0]]


def arff(levels, *rows):
    return "\n".join(
        ["@relation r", f"@attribute z {levels}", "@attribute a real", "@attribute y real", "@data", *rows]
    )


def test_in_arff_only_a_question_mark_is_missing(read):
    rows = ["NA,1,2", "EU,2,5", "null,3,1", "?,4,4", "NA,5,9"]
    for kind in ("{NA,EU,null}", "string"):
        dataset = read(arff(kind, *rows))
        assert (categories(dataset), dataset.rows.tolist()) == (["EU", "NA", "null"], [0, 1, 2, 4])
    assert read(arff("{'?',b}", "'?',1,2", "b,2,5", "?,3,1", "b,4,4")).rows.tolist() == [0, 1, 3]


@pytest.mark.parametrize(
    "rows",
    [
        ["'5% off',1,2,{5}", "'b c',2,5, {0.5}", "{1 3, 2 1}, {2}"],
        ["'5% off',1,2 % it's the first, {1}", "'b c',2,5% second", "'5% off',3,1 %"],
        ["'5% off'\t1\t2", "'b c'\t'2'\t'5'", '"5% off" 3, 1'],
    ],
)
def test_arff_with_weights_comments_or_tabs(read, rows):
    dataset = read(arff("{'5% off', 'b c'} % a {remark}", *rows))
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[0, 1], [1, 2], [0, 3]], [2, 5, 1])
    assert any("Ignored the weights" in note for note in dataset.notes) == rows[0].endswith("{5}")


def workbook(rows, *merged):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.create_sheet("Data")  # not the first sheet
    for row in rows:
        book["Data"].append(row)
    for cells in merged:
        book["Data"].merge_cells(cells)
    book.save(stream)
    return stream.getvalue()


def test_merged_cells_fill_their_rows_but_a_title_stays_one(read):
    sites = ["north", None, "south", None, "east", None]
    rows = [[None, site, x, x * x % 7] for x, site in enumerate(sites, 1)]
    top = [[], [None, "Survey"], [None, "site", "x", "y"]]
    dataset = read(workbook(top + rows, "B2:D2", "B4:B5", "B6:B7", "B8:B9"))
    found = [categories(dataset)[j] for j in dataset.X[:, :3].argmax(axis=1)]
    assert found == ["north", "north", "south", "south", "east", "east"]


def test_a_header_merged_over_two_rows_and_durations(read):
    rows = [[x, timedelta(hours=x * x, seconds=1), x % 3 + 0.5] for x in (1, 2, 6, 4)]
    dataset = read(workbook([["size", None, "y"], ["w", "took"], *rows], "A1:B1", "C1:C2"))
    assert (dataset.feature_names, dataset.target) == (("w", "took"), "y")
    assert dataset.X[:, 1].tolist() == [3601, 14401, 129601, 57601]


def test_formulas_without_stored_values(read, refusal):
    book = workbook([["w", "h", "y"], *([x, x * x % 7, f"=A{x + 1}*B{x + 1}"] for x in range(1, 5))])
    assert "The formulas in C2, C3, C4, ... have no stored values" in refusal(book)
    assert any("no stored values" in note for note in read(book, target="h").notes)


def test_durations_in_an_ods_file(read):
    sheet, book, stream = table.Table(name="Data"), OpenDocumentSpreadsheet(), io.BytesIO()
    for hours in (1, 30, 5):
        sheet.addElement(row := table.TableRow())
        row.addElement(table.TableCell(valuetype="time", timevalue=f"PT{hours}H00M01.5S"))
        row.addElement(table.TableCell(valuetype="float", value=hours % 7))
    book.spreadsheet.addElement(sheet)
    book.write(stream)
    assert read(stream.getvalue()).X[:, 0].tolist() == [3601.5, 108001.5, 18001.5]
