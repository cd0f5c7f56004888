"""A placed kernel as its template reads it: named views of UB, and calls on them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from .buffers import Placement, Size
from .kernels import Stage, Transfer
from .registers import MASK, Argument, Register, Reinterpreted, Step


class View(NamedTuple):
    """A typed tensor over a part of the work buffer."""

    name: str
    ctype: str
    offset: Size
    size: Size


class Call(NamedTuple):
    """A call; or, with no `function`, a name for one of two tensors, as (name, condition, first, second)."""

    function: str
    args: tuple[str, ...]


class Listing(NamedTuple):
    """A stage. `blocks` groups its calls by the conditions under which they run."""

    name: str
    width: str
    loads: list[tuple[Transfer, Size]]
    stores: list[tuple[Transfer, Size]]
    views: list[View]
    blocks: list[tuple[tuple[str, ...], list[Call]]]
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

    def call(step: Step) -> Call:
        if step.function:
            return Call(step.function, tuple(map(spell, step.args)))
        (choice,) = step.registers
        return Call("", (spell(choice), choice.condition, *map(spell, choice.choices)))

    steps = live_steps(placement, stage.steps)
    blocks = [(guard, list(map(call, group))) for guard, group in groupby(steps, key=lambda step: step.guard)]
    return Listing(
        stage.name,
        stage.width,
        list(zip(stage.loads, placement.queue_offsets(stage.loads), strict=True)),
        list(zip(stage.stores, placement.queue_offsets(stage.stores), strict=True)),
        sorted(views.values(), key=lambda view: (view.offset.fixed, view.offset.bits, view.name)),
        blocks,
        any(
            isinstance(arg, str) and arg.endswith(("count", "(count)")) for step in steps for arg in step.args
        ),
    )
