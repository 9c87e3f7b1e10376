import csv
import unicodedata
from datetime import date, time, timedelta

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from table_samples import HEADER, as_text, sales, saved, understood

from elfkb import InputError
from elfkb.tabular import Spelling, encode, fit_vocabulary, read_like, read_table
from elfkb.tabular.kinds import as_numbers

ROWS = sales()
CLEAN = as_text(ROWS)
LINES = CLEAN.splitlines(keepends=True)


def continental(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def dated(form):
    return as_text(ROWS, spell={date: lambda day: day.strftime(form)})


SPELLINGS = {
    "semicolons": as_text(ROWS, delimiter=";"),
    "tabs": as_text(ROWS, delimiter="\t"),
    "bars": as_text(ROWS, delimiter="|"),
    "decimal commas": as_text(
        ROWS, delimiter=";", spell={float: lambda x: str(x).replace(".", ",")}
    ),
    "thousands points": as_text(ROWS, delimiter=";", spell={float: continental, int: continental}),
    "thousands commas": as_text(ROWS, spell={float: "{:,}".format, int: "{:,}".format}),
    "thousands spaces": as_text(ROWS, spell={int: lambda n: f"{n:,}".replace(",", "\u202f")}),
    "currency": as_text(ROWS, spell={float: lambda x: f"${x}" if x > 0 else f"(${-x})"}),
    "units": as_text(ROWS, spell={int: "{} kg".format}),
    "typographic minus": as_text(ROWS, spell={float: lambda x: str(x).replace("-", "−")}),
    "exponents": as_text(ROWS, spell={float: "{:e}".format}),
    "lower-case truths": as_text(ROWS, spell={bool: lambda truth: str(truth).lower()}),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y"),
    "dotted dates": dated("%d.%m.%Y"),
    "month names": dated("%B %d, %Y"),
    "short month names": dated("%d-%b-%y"),
    "midnights": dated("%Y/%m/%d 12:00 AM"),
    "zones": dated("%Y-%m-%dT02:00:00+02:00"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": as_text(ROWS, delimiter="\t").encode("utf-16"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "crlf": as_text(ROWS, lineterminator="\r\n"),
    "cr": as_text(ROWS, lineterminator="\r"),
    "all quoted": as_text(ROWS, quoting=csv.QUOTE_ALL),
    "bare inch marks": CLEAN.replace('"5"" pipe"', '5" pipe'),
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales,,,,,,,\nExported,today,,,,,,\n,,,,,,,\n" + CLEAN,
    "group names": "When,Where,Where,What,What,,,Result\n" + CLEAN,
    "separator line": "sep=;\n" + as_text(ROWS, delimiter=";"),
    "empty rows": "".join([*LINES[:9], "\n,,,,,,,\n  \n", *LINES[9:], ",,,,,,,\n\n"]),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaced header": as_text(ROWS, header=[f" {name} " for name in HEADER]),
    "totals": CLEAN + f"Total,,,{sum(row[3] for row in ROWS):.2f},,,,\n",
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return understood(saved(tmp_path_factory.mktemp("clean"), CLEAN))


def test_a_clean_file_is_read_as_its_values_say(clean):
    vocabulary, states = clean
    day, city, zip_code, price, count, is_open, note, _ = vocabulary.variables
    assert (day.unit, price.unit, price.missing, count.missing) == ("date", "number", False, True)
    assert city.values == ("New York, NY", "São Paulo", "Zürich")
    assert zip_code.values == ("00501", "01234", "98765")
    assert is_open.values == ("false", "true")
    assert (note.values, note.missing) == (('5" pipe', "NA", "None"), True)
    assert states == vocabulary.encode(dict(zip(HEADER, row, strict=True)) for row in ROWS).tolist()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_other_spellings_give_the_clean_result(spelling, clean, tmp_path):
    assert understood(saved(tmp_path, SPELLINGS[spelling])) == clean


def test_parquet_gives_the_clean_result(clean, tmp_path):
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet(tmp_path / "sales[1].pq")
    assert understood(tmp_path / "sales[1].pq") == clean


def write_workbook(file, rows, header):
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Cover").write(0, 0, "Read me")
        sheet = book.add_worksheet("Sales")
        sheet.write(1, 1, "Sales of 2024")
        for number, row in enumerate([header, *rows[:5], [], *rows[5:]]):
            sheet.write_row(number + 3, 1, row)
    return file


def test_a_workbook_gives_the_clean_result(clean, tmp_path):
    file = write_workbook(tmp_path / "sales.xlsx", ROWS, HEADER)
    assert understood(file) == understood(file, sheet="Sales") == clean
    with pytest.raises(InputError, match="Did you mean 'Sales'"):
        read_table(file, sheet="sale")


def test_a_workbook_keeps_small_numbers_beside_missing_marks(tmp_path):
    rows = [[1.5e-12, 1], ["n/a", 2], [2.5e-12, 3], ["?", 4]]
    table = read_table(write_workbook(tmp_path / "small.xlsx", rows, ["a", "b"]))
    assert [table.record(row)["a"] for row in range(4)] == [1.5e-12, None, 2.5e-12, None]


def test_files_without_quotes_take_the_same_care(tmp_path):
    rows = [[row[0], *row[2:6]] for row in ROWS]
    plain = understood(saved(tmp_path, as_text(rows, "abcde", lineterminator="\r\n")))
    assert plain == understood(saved(tmp_path, as_text(rows, "abcde", quoting=csv.QUOTE_ALL)))


def test_another_encoding_can_be_named(tmp_path):
    file = saved(tmp_path, "город,n\nОмск,1\nТула,2\n".encode("cp1251"))
    assert read_table(file, encoding="cp1251").texts("Город") == ["Омск", "Тула"]
    assert "Windows-1252" in read_table(file).notices[0]
    with pytest.raises(InputError, match="as utf-8"):
        read_table(file, encoding="utf-8")


MANY = "".join(f"{number}.5,{number % 7}\n" for number in range(300))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n,,\n", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 .* ragged: it has 2 cells where the header has 3"),
        ("a,b\n1,2\n3,4,5\n", "Line 3 .* ragged"),
        ("a,b\n1,2,3\n3,4,5\n", "Line 2 .* ragged"),
        ('a,b\n"x\ny",2\n3\n', "Line 4 .* ragged"),
        ("a,b\n" + MANY + "1,2,3\n4\n", "Line 302 .* ragged"),
        ('a,b\n1,2\n"3,4\n5,6\n', "Line 3 .* quote"),
        ("a,b, a\n1,2,3\n", "duplicate column 'a'"),
        ("a,b\n1,2\n-inf,3\n", "row 2 of column 'a' .* infinite"),
        ("a,b\n1,2\n1e999,3\n", "row 2 of column 'a' .* infinite"),
        ("a,b\n" + MANY + "about 3,1\n", "'about 3' in row 301 of column 'a' .* not a number"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "'01/02/2024' in row 1 .* ambiguous.* --dates"),
        ("a,b\n13/02/2024,1\n02/13/2024,2\n", "spelled another way"),
        ("a;b\n1.234;1\n2.500;2\n", "'1.234' in row 1 .* ambiguous.* --decimal"),
        ('a,b\n"1,234",1\n17,2\n', "'1,234' in row 1 .* ambiguous"),
        ("a;b\n1,5;1\n2.5;2\n", "spelled another way"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "as utf-8 text"),
        (b"PK\x03\x04 truncated", "as a workbook"),
        (b"PAR1 truncated", "Cannot read table.csv"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        understood(saved(tmp_path, content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("cells", "spelling", "fill"),
    [
        ("1.234;1\n1.236;2", Spelling(decimal="comma"), 1235),
        ("1.250;1\n1.750;2", Spelling(decimal="point"), 1.5),
        ("02/01/1970;1\n04/01/1970;2", Spelling(dates="day-first"), 2 * 86400),
        ("01/02/1970;1\n01/04/1970;2", Spelling(dates="month-first"), 2 * 86400),
        ("13/01/1970;1\n15/01/1970;2", Spelling(dates="month-first"), 13 * 86400),
    ],
)
def test_options_settle_only_what_a_column_leaves_open(cells, spelling, fill, tmp_path):
    vocabulary, _ = understood(saved(tmp_path, "a;b\n" + cells), spelling=spelling)
    assert vocabulary.variables[0].fill == fill


def test_a_later_file_is_read_by_the_stored_kinds(tmp_path):
    training = "version,zip,size,note\n1.1,01234,1,None\n1.10,1234,2,a\nbeta,99999,3,\n"
    vocabulary, states = understood(saved(tmp_path, training))
    later = "NOTE,size,Zip,version,extra\nNone,NA,1234,1.10,x\n"
    encoded = encode(read_table(saved(tmp_path, later)), vocabulary)
    assert encoded.tolist() == [[*states[1][:3], states[0][3]]]


@pytest.mark.parametrize("gap", [",", ""])
def test_training_skips_empty_rows_and_says_so(gap, tmp_path):
    table = read_table(saved(tmp_path, f"a,b\n1,2\n{gap}\n3,4\n"))
    assert (len(table), table.notices) == (
        2,
        ["Skipped empty rows in table.csv, the first at line 3."],
    )


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("a,b\n,\n1,2\n,\n3,4\n,\n\n", [None, 1, None, 3, None]),
        ("a;b\r\n1;2\r\n ; \r\n3;4", [1, None, 3]),
        ("a,b\n,\n", [None]),
        ('a\n\n1\n""\n\n \n3\n\n', [None, 1, None, None, None, 3]),
    ],
)
def test_a_file_to_predict_keeps_its_empty_rows(content, values, tmp_path):
    table = read_like(saved(tmp_path, content), {}, ["a"])
    assert table.texts("a") == [value and str(value) for value in values]


def test_a_workbook_to_predict_keeps_its_empty_rows(tmp_path):
    file = write_workbook(tmp_path / "a.xlsx", [[row, 1] for row in range(7)], "ab")
    assert read_like(file, {}, ["a"]).texts("a") == [*"01234", None, *"56"]


def test_a_last_row_named_total_stays_unless_it_is_one(tmp_path):
    assert len(read_table(saved(tmp_path, "brand,n\nShell,1\nEsso,2\nTotal,7\n"))) == 3
    assert len(read_table(saved(tmp_path, "brand,n\nShell,1\nEsso,2\nTotal,3\n"))) == 2


def test_an_unnamed_index_is_an_identifier(tmp_path):
    fitted = fit_vocabulary(read_table(saved(tmp_path, ",a\n7,x\n2,y\n5,x\n")))
    assert fitted.vocabulary.names == ("a",)


WORDS = st.text('ab ,;\t|"\né\x1b\x07', max_size=6).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_any_text_survives(tmp_path_factory, rows, separator):
    file = saved(tmp_path_factory.mktemp("text"), as_text(rows, "pq", delimiter=separator))
    table = read_table(file, expected=["q"])
    assert list(zip(table.texts("p"), table.texts("q"), strict=True)) == rows


def test_a_runs_decimal_mark_yields_to_a_later_files_own(tmp_path):
    file = saved(tmp_path, "a,b\n1.234,2.5\n")
    assert read_like(file, {"decimal": "comma"}, ["a"]).record(0) == {"a": 1.234, "b": 2.5}


@pytest.mark.parametrize(
    "cells",
    [
        ["00:05", "8:30", "NA", "17:00:00", "23:59:01"],
        ["12:05 AM", "8:30 am", "", "5:00 PM", "11:59:01PM"],
    ],
)
def test_times_of_day_have_an_order(cells, tmp_path):
    vocabulary, states = understood(saved(tmp_path, as_text([[c, 1] for c in cells], "ab")))
    (variable,) = vocabulary.variables
    assert list(map(variable.text, variable.thresholds)) == ["01:00", "09:00", "17:00"]
    assert states == [[0], [1], [4], [2], [3]]


def test_minutes_and_seconds_beside_hours_are_not_taken_for_hours(tmp_path):
    vocabulary, _ = understood(saved(tmp_path, "lap\n45:30\n59:10\n1:02:03\n"))
    assert vocabulary.variables[0].values == ("1:02:03", "45:30", "59:10")


def test_a_workbooks_times_and_durations(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        clock, span = (book.add_format({"num_format": form}) for form in ("hh:mm", "[h]:mm:ss"))
        sheet.write_column(0, 0, ["start", time(8, 30), time(17), time(0)], clock)
        sheet.write_column(0, 1, ["end", time(9), "?", time(18)], clock)
        sheet.write_column(0, 2, ["took", *(timedelta(hours=h) for h in (1, 2.5, 30))], span)
    table = read_table(tmp_path / "a.xlsx")
    assert as_numbers(table, "start", "time").tolist() == [30_600, 61_200, 0]
    assert as_numbers(table, "end", "time")[::2].tolist() == [32_400, 64_800]
    assert as_numbers(table, "took").tolist() == [3600, 9000, 108_000]


@pytest.mark.parametrize("cells", [[45_323, 45_324], [date(2024, 1, 9), 45_323.5]])
def test_spreadsheet_serials_are_never_read_as_dates(cells, tmp_path):
    vocabulary, _ = understood(saved(tmp_path, "a\n2024-01-01\n2024-03-01\n"))
    rows = [[cell, 1] for cell in cells]
    for file in saved(tmp_path, as_text(rows, "ab")), write_workbook(tmp_path / "x", rows, "ab"):
        with pytest.raises(InputError, match=r"'45323.* serial number"):
            encode(read_like(file, {}, ["a"]), vocabulary)
    with pytest.raises(InputError, match="a takes a date"):
        vocabulary.encode([{"a": cells[1]}])
