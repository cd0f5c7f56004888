"""Prints a placed kernel for its template: named views of UB, and calls on them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from opreg.backend import Given, Guard, Level, Node, Operand, Register, Size, Step, live_steps, stays_in_place

from .buffers import BLOCK_BYTES, Placement
from .chains import Chain
from .kernels import Stage, Transfer
from .names import comment_text, plain_name, unused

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
    round_of: Node | None
    after_loads: int = 0  # so many of the last statements need nothing of the input queue


class _Argument(NamedTuple):
    """An operand in C++. A format may ask for its bits as another type."""

    text: str

    def __format__(self, ctype: str) -> str:
        return f"{self.text}.ReinterpretCast<{ctype}>()" if ctype else self.text


class _Count:
    """Text that has the number of elements in a tile, `count`. It tells the speller if it is printed."""

    def __init__(self, speller: _Speller, text: str) -> None:
        self.speller, self.text = speller, text

    def __format__(self, _: str) -> str:
        self.speller.counts = True
        return self.text


class _Speller:
    """Names a stage's tensors as its statements come to use them."""

    def __init__(self, placement: Placement, stage: Stage) -> None:
        self.placement, self.scalars = placement, placement.kernel.scalars
        self.counts = False
        self.aliases: dict[tuple[str, str], str] = {}
        self.views: dict[tuple[str, str, str], View] = {}
        self.choices: dict[Register, str] = {}
        self.taken = {*_LOCALS, *(transfer.name for transfer in placement.kernel.transfers)}
        self.taken.update(str(each.home) for each in placement.kernel.shared)
        self.taken.update(each.name for each in placement.blocks.values())
        # Where a copy falls away, its target is its source under any name.
        self.sources: dict[Register, Register] = {}
        for step in stage.steps:
            if stays_in_place(step, placement.slots) and step.result.is_temporary:
                self.sources[step.result] = self.sources.get(step.sources[0], step.sources[0])

    def statement(self, step: Step) -> str:
        result = step.result
        if result.test:
            name, test, first, second = map(self.spell, (result, result.test, *result.choices))
            return f"const auto {name} = {test} ? {first} : {second};"
        letters = zip(step.operands, step.instruction.operands.ljust(len(step.operands)), strict=True)
        texts = [self.spell(result), *(self.operand(each, letter) for each, letter in letters)]
        count: _Count | str = _Count(self, "count")
        shape: _Count | str = _Count(self, "1, count")
        if result.level == Level.ROW:
            count, shape = "tile.rows", "1, tile.rows"
        elif result.repeats:
            count = f"formula::LineLength({self.spell(result.repeats)}, tile)"
        elif {"r", "l"} & set(step.instruction.operands):
            shape = "tile.rows, tile.pitch"
        return step.instruction.spelling.format(*map(_Argument, texts), count=count, shape=shape) + ";"

    def operand(self, operand: Operand, letter: str) -> str:
        if not isinstance(operand, Register):
            return f"formula::Constant({self.block(operand)})" if letter == "b" else self.spell(operand)
        if letter == "l" and operand.repeats:
            return f"formula::Line({self.spell(operand)}, {self.spell(operand.repeats)})"
        return self.spell(operand)

    def block(self, scalar: Node | Given) -> str:
        name, ctype, _ = self.placement.blocks[scalar]
        self.views[name, "", ctype] = View(name, ctype, self.placement.offsets[name], Size(BLOCK_BYTES))
        return name

    def condition(self, guard: Guard) -> str:
        return " && ".join(self.spell(test) if holds else f"!{self.spell(test)}" for test, holds in guard)

    def spell(self, operand: Operand) -> str:
        if not isinstance(operand, Register):
            return self.scalars.spell(operand)
        if not operand.choices:
            return self.tensor(self.sources.get(operand, operand))
        if operand not in self.choices:
            self.choices[operand] = self.claim(plain_name(operand.name) or "chosen")
        return self.choices[operand]

    def tensor(self, register: Register) -> str:
        place = register.home or self.placement.slots[register].name
        ctype = register.dtype.cpp
        stem = plain_name(register.name) if register.is_temporary else ""
        if place not in self.placement.offsets:
            if stem and (place, stem) not in self.aliases:
                self.aliases[place, stem] = self.claim(stem)
            return self.aliases.get((place, stem), place)
        if (
            not stem
            and not register.home
            and self.placement.slots[register].room.kind == "tmp"
            and ctype != "float"
        ):
            stem = place + ctype.removesuffix("_t").title().replace("_", "")
        key = place, stem, ctype
        if key not in self.views:
            name = register.home or self.claim(stem or place)
            self.views[key] = View(
                name, ctype, self.placement.offsets[place], self.placement.size_of(register)
            )
        return self.views[key].name

    def claim(self, stem: str) -> str:
        name = unused(stem, self.taken)
        self.taken.add(name)
        return name


def _statements(steps: Sequence[Step], speller: _Speller) -> Iterator[str]:
    begun: set[str] = set()
    for origin, part in groupby(steps, key=lambda step: step.origin):
        if origin:
            yield f"// {comment_text(origin)}{' (continued)' if origin in begun else ''}"
        begun.add(origin)
        yield from _guarded(list(part), speller)


def _guarded(steps: Sequence[Step], speller: _Speller) -> list[str]:
    statements: list[str] = []
    otherwise: Guard | None = None  # what an `else` would stand for here
    for guard, group in groupby(steps, key=lambda step: step.guard):
        lines = [speller.statement(step) for step in group]
        is_else = guard == otherwise
        if is_else:
            statements[-1] = "} else {"
        elif guard:
            statements.append(f"if ({speller.condition(guard)}) {{")
        statements += [*(f"    {line}" for line in lines), "}"] if guard else lines
        otherwise = (guard[0].opposite,) if len(guard) == 1 and not is_else else None
    return statements


def _while_loads_last(placement: Placement, stage: Stage, steps: Sequence[Step]) -> Sequence[Step]:
    """The first steps, up to one outside every `if`, after which none touches the input queue's buffer."""
    queued = {each.name for each in stage.loads}
    end = len(steps)
    for number, step in reversed(list(enumerate(steps, 1))):
        end = end if step.guard else number
        held = (each for register in step.registers for each in register.held() if not each.choices)
        if any((each.home or placement.slots[each].name) in queued for each in held):
            return steps[:end]
    return steps


def list_stage(placement: Placement, stage: Stage) -> Listing:
    speller = _Speller(placement, stage)
    steps = live_steps(stage.steps, placement.slots)
    statements = list(_statements(steps, speller))
    early = list(_statements(_while_loads_last(placement, stage, steps), _Speller(placement, stage)))
    return Listing(
        stage.name,
        stage.width,
        list(zip(stage.loads, placement.queue_offsets(stage.loads), strict=True)),
        list(zip(stage.stores, placement.queue_offsets(stage.stores), strict=True)),
        sorted(speller.views.values(), key=lambda view: view.offset),
        [*(f"const auto {name} = {place};" for (place, _), name in speller.aliases.items()), *statements],
        speller.counts,
        stage.round_of,
        len(statements) - len(early),
    )


def list_chains(placement: Placement, chains: Sequence[Chain]) -> Listing:
    """The one stage of a kernel whose steps are all in vector functions."""
    (stage,) = placement.kernel.stages
    speller = _Speller(placement, Stage(stage.name))
    statements = []
    for chain in chains:
        arguments = ", ".join(each.argument for each in chain.parameters)
        call = f"asc_vf_call<{chain.name}>({arguments}, count, formula::Repeats(count));"
        statements += (
            [f"if ({speller.condition(chain.guard)}) {{", f"    {call}", "}"] if chain.guard else [call]
        )
    return list_stage(placement, replace(stage, steps=[]))._replace(statements=statements, counts=True)
