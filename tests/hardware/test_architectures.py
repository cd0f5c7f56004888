"""The records of the architectures, and that nothing else knows their numbers."""

import ast
import itertools
import re
from pathlib import Path

import pytest

from opreg.errors import UnsupportedError
from opreg.formula.casts import cast_route
from opreg.hardware import ARCHITECTURES, DTYPES, SOCS, Soc, archs_with
from opreg_plugins.ascendc.formula.casts import require_support

ROOT = Path(__file__).parents[2]
NUMBER = re.compile(rf"(?<![0-9])({'|'.join(map(str, ARCHITECTURES))})(?![0-9])")
MODELLED = [each for each in ARCHITECTURES.values() if each.host_model]


def sources(*suffixes):
    files = [path for folder in ("opreg", "plugins") for path in (ROOT / folder).rglob("*")]
    return [path for path in files if path.suffix in suffixes and ROOT / "opreg/hardware" not in path.parents]


def is_arch(node):
    return getattr(node, "attr", getattr(node, "id", None)) == "arch"


def lines_that_know_a_number(source):
    """Those that spell one in a value or a name, compare `arch` with a number, or order by it."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    lines = set()
    for node in nodes:
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            ordered = any(isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for op in node.ops)
            literal = any(isinstance(side, ast.Constant) and side.value is not None for side in sides)
            found = any(map(is_arch, sides)) and (ordered or literal)
        elif isinstance(node, ast.Constant):
            found = id(node) not in docstrings and NUMBER.search(str(node.value))
        else:
            found = any(NUMBER.search(str(getattr(node, key, ""))) for key in ("id", "attr", "name", "arg"))
        if found:
            lines.add(node.lineno)
    return sorted(lines)


def test_no_python_outside_hardware_knows_an_architectures_number():
    files = sources(".py")
    assert len(files) > 100
    found = [f"{path}:{line}" for path in files for line in lines_that_know_a_number(path.read_bytes())]
    assert found == [], "add a capability to opreg/hardware/architectures.py, and ask for it"


def test_no_template_or_table_knows_one():
    files = sources(".j2", ".yaml")
    assert len(files) > 10
    assert [path for path in files if NUMBER.search(path.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("soc.arch == 2201", True),
        ("ARCHS = (2201, 3510)", True),
        ("SIZES = {2_002: 1}", True),
        ("cores['3510']", True),
        ("flag = f'{name}=dav-2201'", True),
        ("record.device_2201", True),
        ("soc.arch >= NEWEST", True),
        ("arch != 3002", True),
        ("match soc.arch:\n case 3510: pass", True),
        ('"""For dav-2201."""', False),
        ("soc.arch in operator.archs", False),
        ("command.arch is None", False),
        ("size = 22010", False),
    ],
)
def test_the_scan_finds_each_form(source, found):
    assert bool(lines_that_know_a_number(source)) == found


def host_model_casts(*, with_950):
    """The pairs of kConversions, less int4, which is no dtype of opreg's."""
    text = (ROOT / "opreg/hostmodel/src/support.cpp").read_text(encoding="utf-8")
    sets = {"kI4": [], "kBF16": ["bfloat16"], "kBytes": ["int8", "uint8"], "kFp8": ["e4m3", "e5m2"]}
    kinds = {"I": "int", "U": "uint", "F": "float"}

    def names(union):
        return [name for k in union.split(" | ") for name in sets.get(k, [f"{kinds.get(k[1])}{k[2:]}"])]

    table = text.partition("kConversions[] = {")[2].partition("};")[0]
    pairs = set()
    for row in re.findall(r"\{(.*)\}", table):
        source, target, _, *only_950 = row.split(", ")
        if with_950 or not only_950:
            pairs.update(itertools.product(names(source), names(target)))
    return pairs


def pairs_of(architecture):
    return {(source, target) for source, targets in architecture.casts.items() for target in targets}


@pytest.mark.parametrize("architecture", MODELLED, ids=lambda each: each.name)
def test_the_cast_pairs_are_the_host_models(architecture):
    assert pairs_of(architecture) == host_model_casts(with_950=architecture.name == "Ascend950")


@pytest.mark.parametrize("architecture", MODELLED, ids=lambda each: each.name)
def test_formulas_reach_float32_and_return_by_legal_casts(architecture):
    legal = {(DTYPES[source].cpp, DTYPES[target].cpp) for source, target in pairs_of(architecture)}
    routed = 0
    for dtype in DTYPES.values():
        try:
            require_support(dtype, SOCS[architecture.model_soc])
        except UnsupportedError:
            continue
        if dtype.kind != "bool":
            steps = [*cast_route(dtype, DTYPES["float32"]), *cast_route(DTYPES["float32"], dtype)]
            sources = [dtype.cpp, *(step.dtype.cpp for step in steps)][:-1]
            assert {
                (at, step.dtype.cpp) for at, step in zip(sources, steps, strict=True) if not step.serial
            } <= legal
            routed += 1
    assert routed >= 8


@pytest.mark.parametrize("architecture", ARCHITECTURES.values(), ids=lambda each: each.name)
def test_a_record_names_only_its_own_types_and_is_reached_from_its_socs(architecture):
    named = set(itertools.chain(*pairs_of(architecture)))
    for cube in architecture.cube_types.values():
        named |= {cube.operand, cube.sums, *cube.results, *cube.scaled_results, *cube.biases}
    assert named <= architecture.dtypes <= DTYPES.keys()
    soc = Soc(**SOCS[architecture.model_soc]._asdict())
    assert soc.architecture is architecture
    assert soc.memories == architecture.memories


def test_a_capability_gives_the_numbers_for_defaults():
    assert archs_with(lambda each: each.mx_matmul) == (3510,)
    assert archs_with(lambda each: each.cube_types) == (2201, 3510)
