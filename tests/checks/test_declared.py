import subprocess
import sys

import pytest
from checks.bench import SOC, operator, write
from hypothesis import given, settings, strategies as st

from opreg.checks.case import resolve
from opreg.checks.case_table import LIMITS
from opreg.checks.declared import check_inputs, declared_cases, validate_cases

MATMUL = """
inputs: {a: {shape: [m, k]}, b: {shape: [k, n]}}
outputs: {c: {shape: [m, n]}}
attrs: {fast: false}
require: [k % 2 == 0]
dtypes: [float16]
"""
FROM_CSV = operator(MATMUL + "ranks: [2, 4]\ncases: [cases.csv]")
CLEAN = "m,k,n,ranks,fast\n1,2,3,2,true\n40,50,60,4,\n"


def loaded(root, content):
    write(root, "cases.csv", content)
    found, _ = declared_cases(FROM_CSV, root)
    return [
        (c.binding.shapes, c.ranks, c.attrs) for c in (resolve(FROM_CSV, SOC, each.spec) for each in found)
    ]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        ("# 用例\n" + CLEAN).encode("gbk"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "，").replace("40", "４０"),
        CLEAN.replace(",", " ,\xa0").upper(),
        "Shapes for the model,,,\n,,,\n" + CLEAN.replace("\n", ",\n\n"),
        'Rank Num,N,K,M,Fast\n2,3.0,"2",1,TRUE\n4,6E+01,50,40\n',
        'a,b,rank_num,fast\n"[1, 2]","(2, 3)",2,1\n40x50,50x60,4,0\n',
        CLEAN.replace("\n40", "\nm,k,n,ranks,fast\n40"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert len(clean := loaded(tmp_path, CLEAN)) == 2
    assert loaded(tmp_path, content) == clean
    assert validate_cases(FROM_CSV, tmp_path, SOC) == []


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("m,k,n\n\n1,2,3\n1,x,3\n", "cases.csv:4:1: k cannot be 'x'"),
        ("m,k,n\n1,3,3\n", "cases.csv:2:1: op requires k % 2 == 0\n  here k = 3"),
        ("m,k,n\n1,2,-3\n", "n cannot be '-3'"),
        ("m;k;n\n1;2;4.000\n", "n cannot be '4.000'"),
        ('a,n\n"4,096",1\n', "an extent of a cannot be '096'"),
        ("m,k,n\n#DIV/0!,2,3\n", "cases.csv:2:1: m cannot be '#DIV/0!'"),
        ("m,k,n\n#N/A,2,3\n", "m cannot be '#N/A'"),
        ("m,k,n\n1,2,1e999\n", "n cannot be"),
        ("m,k,n\n1,2\n", "does not give the shape of b\n  add n"),
        ("m,k,n\n1,2,3,000\n", "the row has 4 cells, and the header 3"),
        ("m,k,n,N\n1,2,3,4\n", 'two columns give "n"'),
        ("m,k,n,fats\n1,2,3,1\n", 'warning: the column "fats" is not used\n  did you mean "fast"?'),
        ("name,m,k,n\na,1,2,3\nb,1,4,3\nTotal,2,6,6\n", "cases.csv:4:1: warning: this row sums up"),
        ("1,2,3\n", "there is no header"),
        ("m,k,n\n", "there is no case under the header"),
        ("", "the file is empty"),
        (b"PK\x03\x04", "this is a workbook"),
        ("m,k,n,name\n1,2,3,a\n2,2,3,a\n", 'cases.csv:3:1: two cases are named "a"'),
        ("m,k,n,ranks\n16384,32768,131072,4\n", "too large to run\n  its tensors take 55,834,574,848 bytes"),
        pytest.param("m,k,n\n" + "1,2,3\n" * LIMITS.rows, "more than 20,000 rows", id="rows"),
        pytest.param("1" * (LIMITS.size + 1), "larger than the limit of 4 MiB", id="bytes"),
    ],
)
def test_a_bad_table_is_reported_with_its_line(tmp_path, content, expected):
    write(tmp_path, "cases.csv", content)
    [problem] = validate_cases(FROM_CSV, tmp_path, SOC)
    assert expected in str(problem)


@pytest.mark.parametrize(
    ("text", "value"), [("0,125", 0.125), ("1,5E-06", 1.5e-6), ("\u22122,5", -2.5), ("1,250", None)]
)
def test_a_decimal_comma_is_read_unless_it_is_ambiguous(tmp_path, text, value):
    parsed = operator("formula: y = x * scale\nattrs: {scale: 1}\ncases: [cases.csv]")
    write(tmp_path, "cases.csv", f"n;scale\n8;{text}\n")
    if value is None:
        assert "scale cannot be '1,250'" in str(*validate_cases(parsed, tmp_path, SOC))
    else:
        assert resolve(parsed, SOC, declared_cases(parsed, tmp_path)[0][0].spec).attrs == {"scale": value}


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("4,096;2", (4096, 2)),
        ("12 000;1,234.5", (12000, 1234.5)),
        ("12,000;0.5", (12000, 0.5)),
        ("12.000;0,5", (12000, 0.5)),
        ("8;1.250", (8, 1.25)),
        ("12,000;2", "n cannot be '12,000'"),
        ("4.096;2", "n cannot be '4.096'"),
    ],
)
def test_grouped_thousands_are_read_unless_they_are_ambiguous(tmp_path, row, expected):
    parsed = operator(
        "formula: y = x * scale\ninputs: {x: {shape: [n]}}\nattrs: {scale: 1.0}\ncases: [cases.csv]"
    )
    write(tmp_path, "cases.csv", f"n;scale\n{row}\n")
    if isinstance(expected, str):
        assert expected in str(*validate_cases(parsed, tmp_path, SOC))
    else:
        case = resolve(parsed, SOC, declared_cases(parsed, tmp_path)[0][0].spec)
        assert (*case.binding.shapes["x"], case.attrs["scale"]) == expected


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.binary(max_size=30) | st.text('mkna ,;"\n\r\t\0x[]-.e019', max_size=40).map("m,k,n,a\n".__add__))
def test_any_bytes_give_cases_or_located_problems(tmp_path_factory, content):
    root = tmp_path_factory.getbasetemp()
    write(root, "cases.csv", content)
    problems = validate_cases(FROM_CSV, root, SOC)
    assert all(problem.location.file.endswith("cases.csv") for problem in problems)
    assert problems or declared_cases(FROM_CSV, root)[0]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("cases: [{m: 1, k: 2, nn: 3}]", 'has no key "nn"\n  did you mean "n"?'),
        ("cases: [{m: 1, k: 2, n: 3, fast: 7}]", "the attr fast cannot be '7'"),
        ("cases: [{m: 1, k: 2, n: 3, dtype: int8}]", 'no variant has the dtype "int8"'),
        ("cases: [{shapes: {a: [1, 2], b: [4, 3]}}]", "b has shape [4, 3], but must be [k, n]"),
        ("cases: [{m: 5, n: 1, shapes: {a: [1, 2]}}]", "sets m = 5, but its shapes give 1"),
        ("cases: [{m: 1, k: 2, n: 3}]\nprofiles: {p: {when: k > 2}}", "no profile takes the case"),
        ("cases: [standrad]", 'did you mean "standard"?'),
        ("reference: reff.py:matmul", 'there is no file operators/op/reff.py\n  did you mean "ref.py"?'),
        ("reference: ref.py:matmull", 'defines no "matmull"\n  did you mean "matmul"?'),
        ("reference: np.matmul", "write numpy.NAME, torch.NAME or file.py:function"),
        ("data: broken.py:f", "operators/op/broken.py:2:"),
    ],
)
def test_mistakes_show_before_anything_runs(tmp_path, keys, expected):
    write(tmp_path, "ref.py", "from numpy import matmul\n")
    write(tmp_path, "broken.py", "\ndef f(:\n")
    [problem] = validate_cases(operator(MATMUL + keys), tmp_path, SOC)
    assert expected in str(problem)


def test_the_files_that_checks_read_are_listed():
    parsed = operator(MATMUL + "cases: [standard, c.csv, {m: 1}]\nreference: r.py:f\ndata: r.py:g")
    assert check_inputs(parsed) == ["operators/op/c.csv", "operators/op/r.py"]


def test_validation_needs_no_numpy():
    code = "import sys, opreg.checks.declared, opreg.checks.case_table; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
