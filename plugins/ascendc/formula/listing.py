"""A placed kernel as its template reads it: named views of UB, and calls on them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from opreg.backend import Level

from .buffers import Placement, Size
from .kernels import Stage, Transfer
from .names import comment_text, plain_name, unused
from .registers import MASK, Argument, Count, Register, Reinterpreted, Step

_COUNTS = {Level.ELEMENT: "count", Level.ROW: "tile.rows"}
# What a stage's function has in scope, beside its tensors. cpp_name keeps a variable from the members' names.
_LOCALS = frozenset({"count", "tile", "in", "out"})


class View(NamedTuple):
    """A typed tensor over a part of the work buffer."""

    name: str
    ctype: str
    offset: Size
    size: Size


class Listing(NamedTuple):
    """A stage. `statements` are its vector calls in C++, under their assignments and conditions."""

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
            return not _stays_in_place(placement, step)
        return bool(step.function) or step.registers[0] in read

    return [step for step in steps if needed(step)]


class _Speller:
    """Names a stage's tensors as its statements come to use them."""

    def __init__(self, placement: Placement, stage: Stage) -> None:
        self.placement = placement
        self.views: dict[tuple[str, str, str], View] = {}
        self.choices: dict[Register, str] = {}
        self.taken = {*_LOCALS, *(transfer.name for transfer in placement.kernel.transfers)}
        self.taken.update(str(each.home) for each in placement.kernel.shared)
        # Where a copy falls away, its target is its source under any name.
        self.sources: dict[Register, Register] = {}
        for step in stage.steps:
            if step.is_copy and _stays_in_place(placement, step):
                self.sources[step.registers[0]] = self.sources.get(step.registers[1], step.registers[1])

    def statement(self, step: Step) -> str:
        if step.function:
            return f"{step.function}({', '.join(map(self.spell, step.args))});"
        (choice,) = step.registers
        name, first, second = map(self.spell, (choice, *choice.choices))
        return f"const auto {name} = {choice.condition} ? {first} : {second};"

    def spell(self, argument: Argument) -> str:
        if isinstance(argument, str):
            return argument
        if isinstance(argument, Count):
            count = _COUNTS[argument.level]
            return f"{argument.function}({count})" if argument.function else count
        if isinstance(argument, Reinterpreted):
            return f"{self.spell(argument.register)}.ReinterpretCast<{argument.ctype}>()"
        if not argument.choices:
            return self.tensor(self.sources.get(argument, argument))
        if argument not in self.choices:
            self.choices[argument] = self.claim(plain_name(argument.name) or "chosen")
        return self.choices[argument]

    def tensor(self, register: Register) -> str:
        place = register.home or self.placement.slots[register].name
        if place not in self.placement.offsets:
            return place
        ctype = "uint8_t" if register.ctype == MASK else register.ctype
        stem = plain_name(register.name) if register.is_temporary else ""
        if not stem and register.is_temporary and register.bits in (32, 64) and ctype != "float":
            stem = place + ctype.removesuffix("_t").title().replace("_", "")
        key = place, stem, ctype
        if key not in self.views:
            name = register.home or self.claim(stem or place)
            size = self.placement.size_of(register.level, register.bits)
            self.views[key] = View(name, ctype, self.placement.offsets[place], size)
        return self.views[key].name

    def claim(self, stem: str) -> str:
        name = unused(stem, self.taken)
        self.taken.add(name)
        return name


def _stays_in_place(placement: Placement, copy: Step) -> bool:
    target, source = (placement.slots.get(each) for each in copy.registers)
    return target is not None and target == source


def _statements(steps: Sequence[Step], speller: _Speller) -> list[str]:
    statements: list[str] = []
    begun: set[str] = set()
    for origin, part in groupby(steps, key=lambda step: step.origin):
        if origin:
            statements.append(f"// {comment_text(origin)}{' (continued)' if origin in begun else ''}")
        begun.add(origin)
        for guard, group in groupby(part, key=lambda step: step.guard):
            lines = [speller.statement(step) for step in group]
            if guard:
                lines = [f"if ({' && '.join(guard)}) {{", *(f"    {line}" for line in lines), "}"]
            statements += lines
    return statements


def list_stage(placement: Placement, stage: Stage) -> Listing:
    steps = live_steps(placement, stage.steps)
    speller = _Speller(placement, stage)
    statements = _statements(steps, speller)
    return Listing(
        stage.name,
        stage.width,
        list(zip(stage.loads, placement.queue_offsets(stage.loads), strict=True)),
        list(zip(stage.stores, placement.queue_offsets(stage.stores), strict=True)),
        sorted(speller.views.values(), key=lambda view: view.offset),
        statements,
        any(isinstance(arg, Count) and arg.level == Level.ELEMENT for step in steps for arg in step.args),
    )
