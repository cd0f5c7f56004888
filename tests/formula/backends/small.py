"""A formula backend from public names alone: seven instructions, for elementwise float32 formulas on one core."""

from pathlib import Path

from opreg.backend import (
    Instruction,
    Level,
    Register,
    Target,
    TileBuilder,
    allocate,
    computed_in,
    formula_defaults,
    formula_of,
    legalise,
    live_steps,
    lower,
    verify,
)
from opreg.hookspecs import hookimpl
from opreg.plan import Unit

TARGET = Target(
    [
        Instruction("fill", "Duplicate({0}, {1}, count)", "s"),
        Instruction("copy", "Adds({0}, {1}, 0.0f, count)", "t"),
        Instruction("add", "Add({0}, {1}, {2}, count)", "tt"),
        Instruction("mul", "Mul({0}, {1}, {2}, count)", "tt"),
        Instruction("div", "Div({0}, {1}, {2}, count)", "tt"),
        Instruction("max", "Max({0}, {1}, {2}, count)", "tt"),
        Instruction("exp", "Exp({0}, {1}, count)", "t"),
    ],
    on_scalars=lambda node: node.op == "const",
)


@hookimpl
def opreg_defaults(document):
    return formula_defaults(document)


@hookimpl
def opreg_units(operator, variant):
    program = legalise(lower(formula_of(operator), variant.dtypes), TARGET)
    build = TileBuilder(
        TARGET, program.names, lambda node: Register(computed_in("float"), node.level, home=node.value.tensor)
    )
    for store in program.stores:
        build.compute(store.value, {})
        build.deliver(build.at(store.value, Level.ELEMENT), store.window.tensor)
    verify(build.steps)
    slots = allocate([build.steps], TARGET)

    def spell(operand):
        return (operand.home or slots[operand].name) if isinstance(operand, Register) else f"{operand.value}f"

    calls = [
        step.instruction.spelling.format(*map(spell, (step.result, *step.operands)))
        for step in live_steps(build.steps, slots)
    ]
    context = {"calls": calls, "temporaries": sorted({slot.name for slot in slots.values()})}
    return [Unit(f"{variant.name}.asc", Path(__file__).with_name("small.asc.j2"), context, "device")]
