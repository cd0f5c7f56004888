import csv
import io
import json
import os

import pytest
from hypothesis import given, settings, strategies as st

from opreg.authoring.importing.definition import snake_case
from opreg.authoring.importing.read import read_definitions
from opreg.checks.declared import declared_cases
from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings


def tensor(name, types, presence="required", layout="ND"):
    return {"name": name, "param_type": presence, "format": [layout], "type": types}


DEFINITION = {
    "op": "FusedLSTMCellV2",
    "input_desc": [
        tensor("x", ["fp16", "float", "complex64"], layout="NCHW"),
        tensor("lambda", ["int32"], "optional"),
        tensor("state", ["float16", "fp32", "complex64"]),
    ],
    "output_desc": [tensor("state", ["float16", "fp32", "complex64"]), tensor("new", "DT_FLOAT", "dynamic")],
    "attr": [
        {"name": "eps", "type": "float", "default_value": "1e-12"},
        {"name": "name", "type": "bool", "default_value": "false"},
        {"name": "pads", "type": "listInt", "default_value": "{}"},
        {"name": "mode", "type": "str", "default_value": 'a: "b" #\n{{ c }}'},
        {"name": "grid", "type": "list_list_int"},
    ],
    "extra": 1,
}
HEADER = ["testcase_name", "op_name", "input_dtypes", "input_shapes", "output_dtypes", "output_shapes"]
HEADER += ["attributes", "input_data_ranges", "is_enabled", "precision_tolerances"]
PAIR = ("('float16', 'float16')", "((8, 4), (4,))", "('float16',)", "((8, 4),)")
ROWS = [
    ["=first", "Scale", *PAIR, "{'alpha': 1}", "((-1, 1), (0, 2))", "True", "((0.1, 0.1),)"],
    [
        "案例",
        "Scale",
        "['fp32']",
        "[[], None]",
        "('float32')",
        "((),)",
        "{'alpha': 0.5}",
        "((-inf, 3), (0, 1))",
        "",
        "",
    ],
    ["off", "Scale", *PAIR, "{}", "", "FALSE", ""],
    ["code", "Scale", *PAIR, "__import__('os').mkdir('ran')", "", "", ""],
]
SIZES = "m,k,n,rank_num,Head_M_Size,sum\n64,128,32,2,512,=A2\n64,128,32,2,512,\n63,128,32,4,256,"


def table(rows, delimiter=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([HEADER, *rows])
    return stream.getvalue()


def read(project, name):
    operator = Project(Settings(project.root, os.environ)).registry.read(name)[0]
    return operator, [case.spec for case in declared_cases(operator, project.root)[0]]


@pytest.fixture(autouse=True)
def schema(project):
    project.write("opreg.schema.json", "{}")


@pytest.mark.parametrize(
    ("given", "name"),
    [("AddCustom", "add_custom"), ("Conv2D", "conv2d"), ("MoeV2Init", "moe_v2_init"), ("a-b", "a_b")],
)
def test_names(given, name):
    assert snake_case(given) == name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_definition_keeps_its_signature_and_lists_the_rest(opreg, project, encoding):
    project.write("op.txt", json.dumps([DEFINITION], indent="\t").replace("\n", "\r\n").encode(encoding))
    output = opreg("import", "op.txt")
    operator, _ = read(project, "fused_lstm_cell_v2")
    assert [[each.name for each in variant.dtypes.values()] for variant in operator.variants] == [
        ["float16", "int32", "float16", "float32"],
        ["float32", "int32", "float32", "float32"],
    ]
    assert [(t.name, t.optional) for t in operator.inputs] == [
        ("x", False),
        ("lambda_input", True),
        ("state", False),
    ]
    assert operator.in_place == {"state"}
    defaults = {attr.name: attr.default for attr in operator.attrs}
    assert defaults.pop("pads") in ([], ())
    assert defaults == {"eps": 1e-12, "name_attr": False, "mode": 'a: "b" #\n{{ c }}'}
    for word in (
        "complex64",
        "NCHW",
        "new is dynamic",
        "grid",
        "extra",
        '"lambda"',
        "not given the attr pads",
    ):
        assert word in output
    assert "already exists" in opreg("import", "op.txt", status=2)


def test_no_check_passes_until_the_kernel_is_written(opreg, project):
    sides = {"input_desc": [tensor("x", ["float"])], "output_desc": [tensor("out", ["complex64"])]}
    project.write("op.json", json.dumps({"op": "Polar", **sides}))
    assert "complex64, so it is declared as uint64" in opreg("import", "op.json")
    project.scons("test", "target=host", fails=True)
    assert "write the reference of polar" in project.results()[0]["message"]
    project.write("operators/polar/reference.py", "def reference(x):\n    return (x > 0).astype('uint64')\n")
    project.scons("test", "target=host", fails=True)
    assert "never written" in project.results()[0]["message"]
    assert "passed" not in {row["status"] for row in project.results()}


@pytest.mark.parametrize(
    "content",
    [
        table(ROWS).encode(),
        table(ROWS, ";").encode("utf-8-sig"),
        table(ROWS, "\t").encode("utf-16"),
        table(ROWS).encode("gbk"),
    ],
    ids=["plain", "semicolons", "unicode-text", "gbk"],
)
def test_a_case_list_gives_an_operator_for_its_cases(opreg, project, content):
    project.write("list.csv", content)
    output = opreg("import", "list.csv")
    operator, cases = read(project, "scale")
    assert operator.document.data["inputs"]["x1"] == {"domain": [-1, 3]}
    assert (operator.inputs[1].broadcast, operator.inputs[1].optional, operator.attrs[0].type) == (
        True,
        True,
        "float",
    )
    assert [(case["name"], case["shapes"], case["alpha"]) for case in cases] == [
        ("_first", {"x1": "[8, 4]", "x2": "[4]"}, "1"),
        ("案例", {"x1": "[]", "x2": None}, "0.5"),
    ]
    for text in (
        "line 4: it is not enabled",
        "line 5: attributes is not a Python literal",
        "precision_tolerances",
    ):
        assert text in output
    assert not (project.root / "ran").exists()


def test_shapes_that_are_not_elementwise_get_names(opreg, project):
    shapes = [("((8, 4),)", "((8, 7),)"), ("((3, 5),)", "((3, 9),)"), ("((3,),)", "((9,),)")]
    project.write("list.csv", table([["c", "pad", "'int8'", x, "'int8'", y] for x, y in shapes]).encode())
    assert "line 4: its tensors have other ranks" in opreg("import", "list.csv")
    operator, cases = read(project, "pad")
    assert str(operator.outputs[0].shape) == "[x_dim0, y_dim1]"
    assert [(case["name"], case["y_dim1"]) for case in cases] == [("c", "7"), ("c_line3", "9")]


@pytest.mark.parametrize(
    "text",
    [
        'api_name,tensor_view_shapes,tensor_dtypes,output_tensor_indexes\naclnnAddV2,"((2,3),(3,),(2,3))",(int8),(-1)',
        'op_name,stc_inputs,stc_input_dtypes,output_shapes,output_dtypes\nAddV2,"((2,3),(3,))",int8,ELEWISE,int8',
    ],
)
def test_the_other_forms_of_a_case_list(opreg, project, text):
    project.write("list.csv", text)
    opreg("import", "list.csv")
    operator, cases = read(project, "add_v2")
    assert [tensor.broadcast for tensor in operator.tensors] == [False, True, False]
    assert cases == [{"dtype": "int8_int8_int8", "shapes": {"x1": "[2, 3]", "x2": "[3]"}}]


def test_cases_join_an_existing_operator_once(opreg, project):
    text = b"backend: ascendc\r\ninputs: {a: {}, b: {broadcast: true}}\r\nformula: y = a * b\r\ndtypes: [half]  # mine"
    path = project.write("registry/mul.yaml", text)
    project.write("list.csv", table(ROWS).encode())
    for _ in range(2):
        output = opreg("import", "list.csv", "op=mul")
        assert path.read_bytes() == text + b"\r\ncases: [standard, cases.csv]\r\n"
    assert "line 3: no variant has the dtype float32_float32" in output and "does not have: alpha" in output
    assert [case["shapes"] for case in read(project, "mul")[1]] == [{"a": "[8, 4]", "b": "[4]"}]


def test_matrix_sizes(opreg, project):
    project.write("st/all_gather_matmul/urma/cases.csv", SIZES)
    output = opreg("import", "st/all_gather_matmul/urma/cases.csv")
    assert "the column sum" in output and "line 3: it gives the same case" in output
    written = (project.root / "operators/all_gather_matmul/cases.csv").read_text()
    assert written == "m,k,n,ranks,head_m_size\n64,128,32,2,512\n63,128,32,4,256\n"
    flow = "{backend: ascendc, kind: matmul, dtypes: [float16], require: [m % 2 == 0]}"
    path = project.write("registry/mm.yaml", flow)
    project.write("mine.csv", 'M,N,K\n"1,024",8.0,16\n3,8,16\n')
    output = opreg("import", "mine.csv", "op=mm")
    assert "line 3: " in output and "add cases.csv to `cases`" in output and path.read_text() == flow
    assert (project.root / "operators/mm/cases.csv").read_text() == "m,k,n\n1024,16,8\n"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '[{"op": "A",\n}]', "a.json:2:1: this is not JSON"),
        ("a.json", '{"name": "x"}', "not msopgen's operator JSON"),
        ("a.json", '{"op": "A", "op": "B"}', 'the key "op" twice'),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", json.dumps([DEFINITION, {"op": "B"}]), "B has no input"),
        ("a.json", json.dumps([DEFINITION, DEFINITION | {"op": "算子"}]), "cannot name an operator"),
        ("a.json", json.dumps(DEFINITION | {"output_desc": [tensor("y", ["int8"] * 2)]}), "y has 2 types"),
        ("a.csv", "", "the file is empty"),
        ("a.csv", "city,people\nOslo,1\n", "no kind of file that opreg imports"),
        ("a.csv", "m,k,n\n1,2,3\n4,five,6\n", 'a.csv:3:1: k cannot be "five"'),
        ("a.csv", "m;k;n\n2.000;1 024;8\n", 'a.csv:2:1: m cannot be "2.000"'),
        ("a.csv", table(ROWS[2:]), "a.csv:2:1: no row can be imported"),
    ],
    ids=range(12),
)
def test_a_refusal_leaves_nothing(opreg, project, name, text, message):
    project.write(name, text.encode())
    before = set(project.root.rglob("*"))
    assert message in opreg("import", name, status=2)
    assert set(project.root.rglob("*")) == before


@settings(max_examples=120)
@given(st.sampled_from([json.dumps(DEFINITION), table(ROWS), SIZES]), st.data())
def test_damage_never_gives_a_traceback(tmp_path_factory, text, data):
    start = data.draw(st.integers(0, len(text)))
    insert = data.draw(st.sampled_from(["", "None", "-", ",", '"', "[]", "1e999", "\0", "()", "null", "\n"]))
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes((text[:start] + insert + text[start + data.draw(st.integers(0, 8)) :]).encode())
    try:
        assert all(each.inputs or each.cases for each in read_definitions(path, None, lambda _: None))
    except UserError as error:
        assert str(path) in str(error)
