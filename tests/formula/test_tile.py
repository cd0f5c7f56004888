"""The tile IR: its printer, its verifier, and a backend that is only a table and a printer."""

from pathlib import Path

import pytest
from formula.formulas import dtypes_of, read

from opreg.formula import formula_of
from opreg.formula.graph import Level
from opreg.formula.lower import lower
from opreg.formula.tile.allocate import allocate
from opreg.formula.tile.build import TileBuilder
from opreg.formula.tile.ir import FLOAT, Register, constant
from opreg.formula.tile.legalise import legalise
from opreg.formula.tile.text import tile_text
from opreg.formula.tile.verify import verify
from opreg.hardware import DTYPES
from opreg_plugins.ascendc.formula.calls import TARGET as ASCEND_C
from opreg_plugins.tilelang.generate.instructions import TARGET as TILELANG

BRANCH = "attrs: {fast: true}\nformula: y = where(fast, relu(x), exp(x)) - 1"


def steps_of(tmp_path, text, target):
    operator = read(tmp_path, f"dtypes: float32\n{text}")
    program = legalise(lower(formula_of(operator), dtypes_of(operator)), target)
    build = TileBuilder(target, {}, lambda node: Register(FLOAT, node.level, home=node.value.tensor))
    (store,) = program.stores
    build.compute(store.value, build.guards([store.value]))
    verify(build.steps)
    return build.steps


def test_one_formula_takes_the_instructions_of_each_table(tmp_path):
    assert tile_text(steps_of(tmp_path, BRANCH, ASCEND_C)) == [
        "%1: float32 tile = relu(x) if fast",
        "%2: float32 tile = exp(x) if not fast",
        "%3: float32 tile = choose(fast, %1, %2)",
        "%4: float32 tile = add(%3, -1.0)",
    ]
    assert tile_text(steps_of(tmp_path, BRANCH, TILELANG)) == [
        "%1: float32 tile = max(x, 0.0) if fast",
        "%2: float32 tile = exp(x) if not fast",
        "%3: float32 tile = copy(%1) if fast",
        "%3: float32 tile = copy(%2) if not fast",
        "%4: float32 tile = add(%3, -1.0)",
    ]


def test_a_scalar_that_only_the_vector_unit_can_compute_is_a_value_of_each_row(tmp_path):
    text = "attrs: {alpha: 2}\nformula: y = x * exp(alpha)"
    assert [step.op for step in steps_of(tmp_path, text, ASCEND_C)] == ["mul"]
    assert [step.op for step in steps_of(tmp_path, text, TILELANG)] == ["fill", "exp", "spread", "mul"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda steps: steps.pop(3), "step 3, .*add.*may be unwritten"),
        (lambda steps: setattr(steps[2], "guard", ()), "step 2, .*may be unwritten"),
        (lambda steps: setattr(steps[1], "operands", (constant(1, FLOAT),)), "step 1, .*a scalar stands"),
        (lambda steps: setattr(steps[4].result, "level", Level.ROW), "step 4, .*not of the level"),
        (lambda steps: setattr(steps[4].result, "dtype", DTYPES["int32"]), "step 4, .*differ in type"),
    ],
)
def test_the_verifier_names_the_step_that_is_wrong(tmp_path, spoil, message):
    steps = steps_of(tmp_path, BRANCH, TILELANG)
    spoil(steps)
    with pytest.raises(ValueError, match=message):
        verify(steps)


def test_a_value_that_two_stages_use_keeps_its_slot(tmp_path):
    steps = steps_of(tmp_path, "formula: y = exp(sqrt(abs(x)))", TILELANG)
    assert len(set(allocate([steps], TILELANG).values())) == 1
    assert len(set(allocate([steps[:1], steps[1:]], TILELANG).values())) == 2


def test_a_third_party_writes_a_formula_backend(project):
    for file in Path(__file__).with_name("backends").glob("small.*"):
        project.write(f"backends/{file.name}", file.read_text())
    formula = "y = x * sigmoid(x) - relu(x) / 3"
    project.write(
        "registry/mine.yaml", f"backend: small\nformula: {formula}\ndtypes: float32\ncases: [{{n: 3000}}]"
    )
    project.scons("precision", "target=host")
    assert {row["status"] for row in project.results()} == {"passed"}
