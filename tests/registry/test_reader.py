import textwrap

import pytest
from hypothesis import given, settings, strategies as st
from jsonschema import Draft202012Validator

from opreg.errors import UserError
from opreg.planning.plugins import Plugins
from opreg.registry.index import select_names
from opreg.registry.reader import Registry
from opreg.registry.schema import compose

BASE = "backend: ascendc\nformula: y = x + z\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    root = tmp_path_factory.mktemp("reader")
    (root / "registry").mkdir()
    registry = Registry(root, Plugins(root))

    def read(text):
        (root / "registry/op.yaml").write_text(textwrap.dedent(text), encoding="utf-8")
        return registry.read("op")[0]

    return read


def variants(operator):
    return {each.name: [dtype.name for dtype in each.dtypes.values()] for each in operator.variants}


def test_defaults(read):
    operator = read(BASE)
    assert [tensor.name for tensor in operator.tensors] == ["x", "z", "y"]
    assert variants(operator) == {"op_float16": ["float16"] * 3, "op_float32": ["float32"] * 3}


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("dtypes: FP16", "dtypes: [float16]"),
        ("dtypes: [half, bf16, float, fp32]", "dtypes: [float16, bfloat16, float32]"),
        ("dtypes: {x: half}", "dtypes: [{x: [float16]}]"),
        ("inputs: [x, z]", "inputs: {x: {}, z: {}}"),
        ("inputs:\n  x:\n  z:", "inputs: {x: {}, z: {}}"),
        ("outputs: y", "outputs: {y: {}}"),
        ("outputs: {y: {dtype: FP32}}", "outputs: {y: {dtype: float32}}"),
        ("require: numel(x) > 0", "require: [numel(x) > 0]"),
        ("attrs: {a: '1e-3'}", "attrs: {a: {type: float, default: 0.001}}"),
        ("attrs: {a: 1}", "attrs: {a: {type: float, default: 1.0}}"),
        ("attrs: {a: yes}", "attrs: {a: {type: bool, default: true}}"),
    ],
)
def test_usual_spellings_mean_the_same(read, typed, clean):
    one, other = read(BASE + typed), read(BASE + clean)
    assert (one.tensors, one.attrs, one.variants, one.require) == (
        other.tensors,
        other.attrs,
        other.variants,
        other.require,
    )


def test_a_tolerance_takes_any_spelling_of_a_dtype(read):
    assert read(BASE + "tolerance: {FP16: {rtol: 1e-3}}").document.data["tolerance"] == {
        "float16": {"rtol": 0.001}
    }


def test_a_map_gives_every_combination_and_the_rest_follow_the_first_input(read):
    assert variants(read(BASE + "dtypes: {z: [float16, float32], x: [bfloat16, float32]}")) == {
        "op_bfloat16_float16": ["bfloat16", "float16", "bfloat16"],
        "op_bfloat16_float32": ["bfloat16", "float32", "bfloat16"],
        "op_float32_float16": ["float32", "float16", "float32"],
        "op_float32_float32": ["float32", "float32", "float32"],
    }


def test_a_tensor_can_fix_its_type_or_share_one(read):
    text = BASE + "inputs: {x: {}, z: {dtype: float32}}\noutputs: {y: {dtype: z}}\ndtypes: float16"
    assert variants(read(text)) == {"op_float16": ["float16", "float32", "float32"]}


def test_variants_are_dtypes_times_profiles(read):
    operator = read(BASE + "dtypes: float16\nprofiles:\n  small: {when: numel(x) < 9}\n  default:")
    assert [(each.name, each.order) for each in operator.variants] == [
        ("op_float16_small", 0),
        ("op_float16", 1),
    ]


MANY = "[float16, bfloat16, float32, int8, int16, int32, int64, uint8, uint16, uint32, uint64, bool, e4m3]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "dtpyes: float16", '3:1: unknown key "dtpyes"\n  did you mean "dtypes"?'),
        (BASE + "dtypes: [float16, flaot32]", '3:19: unknown dtype "flaot32"\n  did you mean "float32"?'),
        (BASE + "dtypes: float16, float32", "write a list in brackets"),
        (BASE + "dtypes: float64", 'unknown dtype "float64"\n  the widest float is float32'),
        (BASE + "inputs: {x: {dtype: double}, z: {}}", "the widest float is float32"),
        (BASE + "dtypes: []", '3:9: "dtypes" must have at least 1'),
        (BASE + "dtypes: {w: float16}", '3:10: dtypes names the unknown tensor "w"'),
        (
            BASE + f"dtypes: {{x: {MANY}, z: {MANY}, y: {MANY}}}",
            "2,197 variants are more than the limit of 2,048",
        ),
        ("backend: ascnedc", '1:10: unknown backend "ascnedc"\n  did you mean "ascendc"?'),
        ("bakend: ascendc", '1:1: unknown key "bakend"'),
        ("formula: y = x", '1:1: the file needs the key "backend"'),
        ("backend: ascendc", "1:1: the operator has no formula, kernel or kind"),
        ("backend: ascendc\nkind: nothing", '2:7: unknown kind "nothing"'),
        (BASE + "schema: 2", "3:9: the file has format 2, and this opreg reads up to 1"),
        (BASE + "tolerance: {rtol: 1e-3, mismatch: 1e-3, atol: 1}", "3:47: this `atol` would serve both"),
        (BASE + "tolerance: {rtol: -1}", '3:19: "rtol" must be at least 0'),
        (BASE + "tolerance: {rtol: .nan}", '3:19: "rtol" cannot be NaN'),
        (BASE + "tolerance: {rtol: tight}", "3:19: \"rtol\" must be a number, but is 'tight'"),
        (BASE + "tolerance: {standard: mxed}", 'did you mean "mixed"?'),
        (BASE + "inputs: {x: {strided: true}, z: {}}", '3:23: "strided" is reserved'),
        (BASE + "inputs: {x: {domain: [2, 1]}, z: {}}", "3:22: the domain [2, 1] is empty"),
        (BASE + "inputs: {x: {domain: [2]}, z: {}}", "3:22: a domain has two ends"),
        (BASE + "inputs: {x: {default: 1}, z: {}}", "3:23: only an optional input has a default"),
        (BASE + "inputs: {x: {dtype: z}, z: {dtype: x}}", "is never settled"),
        (
            BASE + "inputs: {x: {dtype: float32}, z: {}}\ndtypes: {x: float16}",
            "4:10: the type of x is given twice",
        ),
        (BASE + "outputs: {y: {optional: true}}", '3:25: an output cannot have "optional"'),
        (BASE + "inputs: {x: {shape: [n, ceil_div(n, 32)]}, z: {}}", "quote"),
        (BASE + "inputs:\n  x:\n    shape: (m, n)\n  z:", "takes a list, write [m, n]"),
        (BASE + "inputs:\n  x:\n    shape: ..., n\n  z:", "takes a list, write [..., n]"),
        (BASE + "inputs:\n  x:\n    domain: 0, 1\n  z:", "takes a list, write [0, 1]"),
        (
            BASE + "inputs: {x: [m, n], z: {}}",
            "but is a list\n  write it like {shape: [m, n], dtype: float16}",
        ),
        (BASE + "inputs: [{name: x}, {name: z}]", "write it like {x: {shape: [m, n]}, bias: {shape: [n]}}"),
        (BASE + "attrs: {mode: fast}", "write it like {type: str, default: fast}"),
        (BASE + "attrs: {stride: [2, 2]}", "or {type: ints, default: [2, 2]}"),
        (BASE + "tolerance: 1e-3", "write it like {rtol: 0.001, atol: 0.001}"),
        (BASE + "tolerance: {float16: 1e-3}", "write it like {rtol: 0.001, atol: 0.001}"),
        (BASE + "cases: [4, 8]", "write it like {rows: 4, cols: 8}"),
        (BASE + "profiles: [small]", "write it like {small: {when: numel(x) < 4096}, large: {}}"),
        ("backend: ascendc\nkernel: kernel.asc", "write it like {source: kernel.asc, entry: twice,"),
        ("backend: tilelang\nkernel: kernel.py", "write it like {source: kernel.py}"),
        ("backend: ascendc\nformula: [t = x, y = t]", "`formula: |`"),
        (BASE + "attrs: {a-b: 1}", '3:9: "a-b" cannot be a name'),
        (BASE + "attrs: {cores: 1}", '3:9: "cores" is a reserved word'),
        (BASE + "attrs: {dtype: {type: int, values: [1, 2]}}", '3:9: "dtype" is a reserved word'),
        (BASE + "inputs: {x: {shape: [name]}, z: {}}", '"name" is a reserved word'),
        (BASE + "attrs: {a: {type: int, default: 1.5}}", "3:33: 1.5 is not of type int"),
        (BASE + "attrs: {a: {}}", '3:12: the attr "a" needs a type'),
        (BASE + "require: rows > 1", '3:10: unknown name "rows"'),
        (BASE + "require: x > 1", "write numel(x)"),
        (BASE + "require: numel(x) + 'a' > 1", "computes with text"),
        (BASE + "require: __import__('os')", '3:10: unknown function "__import__"'),
        (BASE + "profiles: {a: {when: numel(x) / 2 > 1}}", 'use "//" to round down'),
        (BASE + "profiles: {a: {tile_lenght: 8}}", 'did you mean "tile_length"?'),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(UserError) as raised:
        read(text)
    assert message in str(raised.value)
    assert all(problem.location and problem.remedy for problem in raised.value.problems)


def examples(rule):
    if isinstance(rule, dict):
        yield from ((rule, example) for example in rule.get("examples", ()))
        for child in rule.values():
            yield from examples(child)


def test_each_example_meets_its_rule(tmp_path):
    schemas = [compose(backend.schema()) for backend in Plugins(tmp_path).working.values()]
    found = [pair for schema in schemas for pair in examples(schema)]
    assert found
    assert [each for rule, each in found if not Draft202012Validator(rule).is_valid(each)] == []


def test_all_mistakes_are_reported_together(read):
    with pytest.raises(UserError) as raised:
        read("backend: ascendc\nformula: y = sqr(x)\ndtypes: [fp61, fp32]\ncolour: red\ncolour: blue\n")
    assert [problem.location.line for problem in raised.value.problems] == [2, 3, 4, 5]


def test_mistakes_in_expressions_join_those_in_keys(read):
    with pytest.raises(UserError) as raised:
        read(BASE + "require: rows > 1\nattrs: {a: {}}\ncolour: red\n")
    assert [problem.location.line for problem in raised.value.problems] == [3, 4, 5]


KEYS = [
    "inputs",
    "outputs",
    "attrs",
    "dtypes",
    "profiles",
    "require",
    "cases",
    "tolerance",
    "ranks",
    "kind",
    "kernel",
    "defines",
    "baseline",
]
INNER = st.sampled_from(
    ["x", "y", "z", "a", "shape", "dtype", "domain", "type", "default", "values", "when", "soc"]
)
VALUES = st.recursive(
    st.sampled_from(
        ["x", "n", "...", "1", "-1", "0.5", "true", "~", "float16", "int", "'n > 1'", "''", ".inf"]
    ),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(INNER, inner, max_size=2).map(
            lambda d: "{" + ", ".join(f"{k}: {v}" for k, v in d.items()) + "}"
        )
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=2))
def test_any_file_gives_an_operator_or_a_located_error(read, keys):
    try:
        assert read(BASE + "".join(f"{key}: {value}\n" for key, value in keys.items())).variants
    except UserError as error:
        assert all(problem.location for problem in error.problems)


def test_names_come_from_files(project):
    for file in ("acosh.yaml", "add.yml", "notes.txt", ".#acosh.yaml"):
        project.write(f"registry/{file}", BASE)
    assert select_names(project.root, []) == ["acosh", "add"]
    assert select_names(project.root, ["ad?", "add"]) == ["add"]
    with pytest.raises(UserError, match='op=acohs matches no operator\n  did you mean "acosh"'):
        select_names(project.root, ["acohs"])


@pytest.mark.parametrize(
    ("files", "name", "message"),
    [
        (
            ["a.yaml", "a.yml"],
            "a",
            'registry/a.yml:1:1: the operator "a" is defined twice\n.*registry/a.yaml:1:1',
        ),
        (["my-op.yaml"], "my-op", 'registry/my-op.yaml:1:1: "my-op" cannot name an operator'),
    ],
)
def test_bad_file_names(project, files, name, message):
    for file in files:
        project.write(f"registry/{file}", BASE)
    with pytest.raises(UserError, match=message):
        Registry(project.root, Plugins(project.root)).read(name)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y = x + größe", '2:18: "größe" cannot be a name'),
        ("|\n  t = x * 2\n  输出 = t + 1", '4:3: "输出" cannot be a name'),
        ("y = x * _scale + _scale", '2:18: "_scale" cannot be a name'),
        ("y = x / cores", '2:18: "cores" is a reserved word'),
        ("y = x + " + "w" * 65, f'2:18: "{"w" * 65}" cannot be a name'),
    ],
    ids=["input", "output", "first use", "reserved", "long"],
)
def test_a_tensor_that_only_the_formula_names_is_refused_at_its_place(read, formula, expected):
    with pytest.raises(UserError) as caught:
        read(f"backend: ascendc\nformula: {formula}\n")
    assert str(caught.value).startswith(f"registry/op.yaml:{expected}")


@pytest.mark.parametrize(
    ("waiver", "message"),
    [
        ("{rule: bound, why: x}", 'op.yaml:3:16: "rule" cannot be \'bound\'\n  did you mean "bounds"?'),
        ("{rule: race}", 'needs the key "why"'),
        ("{rule: race, why: x, at: 'k.asc:4:1'}", "op.yaml:3:34: this is not a place in a source"),
        ("{rule: race, why: x, at: 'k.asc,bounds'}", "this is not a place in a source"),
    ],
)
def test_a_bad_waiver_is_located(read, waiver, message):
    with pytest.raises(UserError) as caught:
        read(f"{BASE}waive: [{waiver}]")
    assert message in str(caught.value)
