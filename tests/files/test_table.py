import csv
import io

import pytest
from hypothesis import given, settings, strategies as st

from opreg.errors import UserError
from opreg.files.numerals import decimal_mark, read_number, readings
from opreg.files.table import Limits, parse_table

KEYS = ("name", "rows", "alpha", "dtype")
seeded = settings(derandomize=True, max_examples=150, database=None, deadline=None)


def parse(text):
    return parse_table(text, "a.csv", lambda title: title if title in KEYS else None, Limits(0, 50, "fewer"))


@seeded
@given(
    rows=st.lists(
        st.tuples(*[st.from_regex(r'[a1对]([a1 ,;\t"\[.]{0,5}[a1"])?', fullmatch=True)] * 4), max_size=5
    ),
    order=st.permutations(range(4)),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from(["", "My cases\n", "sep=;\n", "```csv\n", "Shapes, of Monday,,\n,,,\n"]),
    between=st.sampled_from(["", "\n", "  \t\n", ",,,\n", "# rows, alpha\n", '"",""\n']),
)
def test_what_was_written_is_read_with_its_lines(rows, order, delimiter, quoting, above, between):
    stream = io.StringIO()
    stream.write(above)
    writer = csv.writer(stream, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    writer.writerow(KEYS[i] for i in order)
    expected = []
    for row in rows:
        stream.write(between.replace(",", delimiter))
        expected.append((dict(zip(KEYS, row, strict=True)), stream.getvalue().count("\n") + 1))
        writer.writerow(row[i] for i in order)
    table = parse(stream.getvalue())
    assert [(row.cells, row.location.line) for row in table.rows] == expected
    assert table.errors == table.unused == table.totals == []


@seeded
@given(
    st.lists(st.sampled_from([*KEYS, *',;\t"\n\n#.-', "Total", "Average", "1", "1e999", " "]), max_size=40)
)
def test_any_text_gives_a_table_or_a_located_error(pieces):
    text = "name,rows\n" * (len(pieces) % 2) + "".join(pieces)
    try:
        table = parse(text)
        places = [*(each.location for each in table.rows + table.errors), *table.totals, table.header]
    except UserError as error:
        places = [problem.location for problem in error.problems]
    assert all(1 <= place.line <= text.count("\n") + 1 for place in places)


def test_blank_lines_are_no_rows_but_comments_have_a_limit():
    [row] = parse("\n" * 2_000_000 + "rows\n" + "\n" * 2_000_000 + "7").rows
    assert row.location.line == 4_000_002
    with pytest.raises(UserError, match="more than 50 rows"):
        parse("#\n" * 501)


@pytest.mark.parametrize(
    ("last", "is_total"),
    [
        ("Total;12;1,75;", True),
        ("TOTAL:;12;;", True),
        ("Grand total;99;1,75;-", True),
        ("合计;12;1,75", True),
        ("Sum;12;1,75", True),
        ("Average;6;0,875", True),
        (";Total;1,75", True),
        ("Total", True),
        ("total;64;2;", False),
        ("total;12;1,75;float16", False),
        ("sum;12;2;", False),
        ("c;12;1,75;", False),
    ],
)
def test_a_total_needs_its_label_and_its_figures(last, is_total):
    table = parse(f"name;rows;alpha;dtype\na;4;0,25;float16\nb;8;1,5;float32\n{last}\n")
    assert (len(table.rows), [place.line for place in table.totals]) == ((2, [4]) if is_total else (3, []))


def test_subtotals_sum_their_own_section():
    table = parse("name,rows\na,1\nb,2\nSubtotal,3\nc,4\nSubtotal,4\nTotal,7\n")
    assert [row.cells["name"] for row in table.rows] == ["a", "b", "c"]


@seeded
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]), st.booleans())
def test_a_number_is_read_under_its_own_mark(thousandths, marks, grouped):
    value = thousandths / 1000
    text = format(value, ",.3f" if grouped else ".3f").translate(str.maketrans(",.", marks))
    assert read_number(text, marks[1]) == value
    assert decimal_mark([text]) in (None, marks[1])


def test_only_a_cell_that_reads_one_way_settles_the_mark():
    assert readings("1,250") == {1.25, 1250}
    assert [decimal_mark(cells) for cells in (["1,250", "7"], ["1,250", "0,250"], ["1,250.5"])] == [
        None,
        ",",
        ".",
    ]
    assert not any(map(readings, ["nan", "1e999", "1_0", "", "-", "1,2,3"]))
