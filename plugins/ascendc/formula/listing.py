"""A placed kernel as its template reads it: named views of UB, and calls on them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from opreg.backend import Level

from .buffers import Placement, Size
from .kernels import Stage, Transfer
from .registers import MASK, Argument, Count, Register, Reinterpreted, Step

_COUNTS = {Level.ELEMENT: "count", Level.ROW: "tile.rows"}


class View(NamedTuple):
    """A typed tensor over a part of the work buffer."""

    name: str
    ctype: str
    offset: Size
    size: Size


class Listing(NamedTuple):
    """A stage. `statements` are its vector calls in C++, each under the conditions that it runs in."""

    name: str
    width: str
    loads: list[tuple[Transfer, Size]]
    stores: list[tuple[Transfer, Size]]
    views: list[View]
    statements: list[str]
    counts: bool  # whether a call reads `count`


def live_steps(placement: Placement, steps: Sequence[Step]) -> list[Step]:
    """Without the copies whose two ends share a slot, and the choices that nothing reads."""
    read = {held for step in steps if step.function for each in step.registers for held in each.held()}

    def needed(step: Step) -> bool:
        if step.is_copy:
            target, source = (placement.slots.get(each) for each in step.registers)
            return target is None or target != source
        return bool(step.function) or step.registers[0] in read

    return [step for step in steps if needed(step)]


def list_stage(placement: Placement, stage: Stage) -> Listing:
    views: dict[str, View] = {}
    choices: dict[Register, str] = {}

    def spell(argument: Argument) -> str:
        if isinstance(argument, str):
            return argument
        if isinstance(argument, Count):
            count = _COUNTS[argument.level]
            return f"{argument.function}({count})" if argument.function else count
        if isinstance(argument, Reinterpreted):
            return f"{spell(argument.register)}.ReinterpretCast<{argument.ctype}>()"
        if argument.choices:
            return choices.setdefault(argument, f"chosen{len(choices) + 1}")
        place = name = argument.home or placement.slots[argument].name
        ctype = "uint8_t" if argument.ctype == MASK else argument.ctype
        if argument.is_temporary and argument.bits in (32, 64) and ctype != "float":
            name += ctype.removesuffix("_t").title().replace("_", "")
        if place in placement.offsets:
            size = placement.size_of(argument.level, argument.bits)
            views[name] = View(name, ctype, placement.offsets[place], size)
        return name

    def statement(step: Step) -> str:
        if step.function:
            return f"{step.function}({', '.join(map(spell, step.args))});"
        (choice,) = step.registers
        name, first, second = map(spell, (choice, *choice.choices))
        return f"const auto {name} = {choice.condition} ? {first} : {second};"

    steps = live_steps(placement, stage.steps)
    statements = []
    for guard, group in groupby(steps, key=lambda step: step.guard):
        lines = [statement(step) for step in group]
        if guard:
            lines = [f"if ({' && '.join(guard)}) {{", *(f"    {line}" for line in lines), "}"]
        statements += lines
    return Listing(
        stage.name,
        stage.width,
        list(zip(stage.loads, placement.queue_offsets(stage.loads), strict=True)),
        list(zip(stage.stores, placement.queue_offsets(stage.stores), strict=True)),
        sorted(views.values(), key=lambda view: (view.offset.fixed, view.offset.bits, view.name)),
        statements,
        any(isinstance(arg, Count) and arg.level == Level.ELEMENT for step in steps for arg in step.args),
    )
