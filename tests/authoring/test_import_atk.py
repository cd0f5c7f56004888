import json

from hypothesis import given, settings, strategies as st

from opreg.authoring.importing.read import read_definitions
from opreg.errors import UserError


def tensor(name, shape, dtype="fp32", values=(-2, 3)):
    return {"name": name, "type": "tensor", "dtype": dtype, "shape": shape, "range_values": values}


def scalar(name, value, dtype="fp32", kind="scalar"):
    return {"name": name, "type": kind, "dtype": dtype, "shape": None, "range_values": value}


def case(number, *inputs, **keys):
    return {"id": number, "name": "torch.lerp", "aclnn_name": "ScaledAdd", "inputs": inputs, **keys}


def axes(*values):
    return [scalar("dim", value, "int", "attrs") for value in values]


LAYOUT = scalar("format", "ND", "non_param", "attr")
CASES = [
    case(
        0,
        tensor("a", [4, 8]) | {"required": False},
        tensor("b", [8]),
        scalar("negSlope", 2),
        axes(0, 1),
        LAYOUT,
    ),
    case(
        1, tensor("a", [5], "bf16", [0, "9"]), tensor("b", None, "bf16", "null"), scalar("negSlope", [-5, 5])
    ),
    case(7, tensor("a", [2], "fp64"), tensor("b", [2], "fp64")),
    case(8, tensor("a", [2]), tensor("b", [3]), expected_error_msg="shapes differ"),
]


def test_a_list_becomes_an_operator_with_its_cases(opreg, project):
    project.write("atk.json", json.dumps(CASES))
    output = opreg("import", "atk.json")
    assert "id 7: opreg lacks its dtype" in output
    assert "id 8: it expects an error" in output
    assert "y is a guess" in output
    assert (project.root / "operators/scaled_add/cases.csv").read_text().splitlines() == [
        "name,dtype,a,b,negSlope,dim",
        'case0,float32_float32_float32,"[4, 8]",[8],2.0,"[0, 1]"',
        "case1,bfloat16_bfloat16_bfloat16,[5],none,5.0,",
    ]
    registry = (project.root / "registry/scaled_add.yaml").read_text()
    assert "a: {optional: true, domain: [-2, 9.0]}" in registry
    assert "b: {broadcast: true, optional: true, domain: [-2, 3]}" in registry


def test_an_existing_operator_gets_the_cases(opreg, project):
    project.write(
        "registry/mine.yaml",
        "backend: ascendc\nformula: y = x * neg_slope\nattrs: {neg_slope: 1.0}\ndtypes: [fp32]\n",
    )
    project.write("atk.txt", json.dumps([case(3, tensor("", [3.0, "5"]), scalar("negSlope", 0.5))], indent=1))
    opreg("import", "atk.txt", "op=mine")
    assert (project.root / "operators/mine/cases.csv").read_text().split("\n")[:2] == [
        "name,dtype,x,neg_slope",
        'case3,float32,"[3, 5]",0.5',
    ]


def test_a_list_without_a_call_is_refused_at_its_first_case(opreg, project):
    project.write("atk.json", "[\n  " + json.dumps(case(0, tensor("a", [-1]))) + "]")
    assert "atk.json:2:3: no row can be imported; here, a shape has" in opreg("import", "atk.json", status=2)


JUNK = st.recursive(
    st.sampled_from([None, True, -1, 3, 10**400, 0.5, "", "null", "inf", "tensor", "fp16", "bool", {}]),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(st.integers(0, 2), st.sampled_from([*LAYOUT, "id", "inputs", "aclnn_name"]), JUNK)
def test_damage_gives_cases_or_a_located_error(tmp_path_factory, index, key, junk):
    entry = json.loads(json.dumps(CASES[0]))
    (entry["inputs"][index] if key in LAYOUT else entry)[key] = junk
    path = tmp_path_factory.getbasetemp() / "atk.json"
    path.write_text(json.dumps([entry]))
    try:
        assert read_definitions(path, None, lambda name: None)[0].cases
    except UserError as error:
        assert error.problems[0].location.file == str(path)
