"""Keeps a flat kernel's values in an Ascend 950's registers, from its loads to its stores.

On that chip each call on tensors is a loop around one register instruction. A chain runs the same instructions in a
single loop, so it gives the same bits, and needs no temporaries in UB. The loop cannot branch, so there is a chain for
each way in which the kernel's conditions on scalars can fall.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

from opreg.backend import Condition, Given, Guard, Node, Operand, Register, Step
from opreg.hardware import DTYPES, DType

from .calls import COMPARE_MODES, OF_ONE_FLOAT, ON_MASKS, ROUND_MODES
from .kernels import Kernel, Transfer
from .names import comment_text, plain_name, unused

_FLOAT = DTYPES["float32"]
_NARROW = ("float16", "bfloat16")
# Of the 32 vector registers and the 8 masks (RegTensor.md, MaskReg.md). One mask holds the loop's lanes.
_MOST_VECTORS, _MOST_MASKS = 32, 7
_MOST_CONDITIONS = 2
# With fewer, the copies take longer than the calls on tensors do.
_LEAST_STEPS = 6
_LOCALS = ("count", "repeats", "repeat", "lanes", "formula", "Reg")


class _Form(NamedTuple):
    """A register instruction. With `takes_scalar`, its last operand is one. Any other scalar fills a register."""

    name: str
    parameters: str = ""  # of its template
    takes_scalar: bool = False
    overwrites: bool = False  # its result is its first operand
    masked: bool = True


# For each operation on floats or masks, with the form for a scalar first.
_FORMS: dict[str, tuple[_Form, ...]] = {
    **{
        op: (_Form(f"{name}s", takes_scalar=True), _Form(name))
        for op, name in {"add": "Add", "mul": "Mul", "max": "Max", "min": "Min"}.items()
    },
    **{op: (_Form(name),) for op, name in (OF_ONE_FLOAT | ON_MASKS | {"sub": "Sub", "div": "Div"}).items()},
    **{
        op: (
            _Form("Compares", f"<float, AscendC::CMPMODE::{mode}>", takes_scalar=True),
            _Form("Compare", f"<float, AscendC::CMPMODE::{mode}>"),
        )
        for op, mode in COMPARE_MODES.items()
    },
    **{
        op: (_Form("Truncate", f"<float, AscendC::RoundMode::CAST_{mode}>"),)
        for op, mode in ROUND_MODES.items()
    },
    "add_product": (_Form("Axpy", takes_scalar=True, overwrites=True), _Form("MulAddDst", overwrites=True)),
    "mul_add": (_Form("MulDstAdd", overwrites=True),),
    "where": (_Form("Select", masked=False),),
}
_MOVE = _Form("Move", masked=False)


class Parameter(NamedTuple):
    declaration: str
    argument: str


class Chain(NamedTuple):
    """A vector function, which is called where `guard` holds. `body` is its loop's."""

    name: str
    guard: Guard
    parameters: list[Parameter]
    setup: list[str]
    body: list[str]
    calls: list[str]


@dataclass(eq=False)
class _Value:
    """It is written once. One that has a `scalar` holds that in every lane, from before the loop."""

    dtype: DType
    name: str = ""
    scalar: Node | Given | None = None


class _Instruction(NamedTuple):
    """With a Transfer as its `form`, it loads its result, or else stores its operand."""

    form: _Form | Transfer
    result: _Value | None
    operands: tuple[_Value | Node | Given, ...]
    origin: str


class _UnfitError(Exception):
    """The kernel stays on tensors."""


def find_chains(kernel: Kernel) -> list[Chain]:
    """Of a kernel with one stage. There are none unless registers can do all of it, and that pays."""
    steps = kernel.steps
    tests = [each.test for step in steps for each in step.guard]
    tests = list(dict.fromkeys([*tests, *(step.result.test for step in steps if step.result.test)]))
    takes_types = all(each.dtype.name in ("float32", *_NARROW) for each in kernel.transfers)
    if len(steps) < _LEAST_STEPS or len(tests) > _MOST_CONDITIONS or not takes_types:
        return []
    chains = []
    try:
        for number, truths in enumerate(product((True, False), repeat=len(tests)), 1):
            guard = tuple(map(Condition, tests, truths))
            name = f"Chain{number if tests else ''}"
            chains.append(_Printer(kernel, _Tracer(kernel, guard).trace()).chain(name, guard))
    except _UnfitError:
        return []
    return chains


class _Tracer:
    """Follows the steps that run where a guard holds. Copies and fills leave no instruction."""

    def __init__(self, kernel: Kernel, guard: Guard) -> None:
        self.kernel, self.guard = kernel, guard
        self.loads = {each.name: each for each in kernel.loads.values()}
        self.values: dict[Register | str, _Value] = {}
        self.filled: dict[Node | Given, _Value] = {}
        self.instructions: list[_Instruction] = []
        self.origin = ""

    def trace(self) -> list[_Instruction]:
        for step in self.kernel.steps:
            if set(step.guard) <= set(self.guard) and step.op != "choose":
                self.origin = step.origin
                value = self.run(step)
                value.name = value.name or plain_name(step.result.name)
                self.values[self.place(step.result)] = value
        for store in self.kernel.stores:
            stored = self.read(Register(store.dtype, store.level, home=store.name))
            self.instructions.append(_Instruction(store, None, (stored,), self.origin))
        return self.instructions

    def run(self, step: Step) -> _Value:
        dtype, operands = step.result.dtype, step.operands
        if step.op == "copy" or (step.op == "fill" and dtype == _FLOAT):
            return self.read(operands[0])
        form = self.form(step)
        if step.op == "where":
            operands = (*operands[1:], operands[0])
        *others, last = operands
        read: list[_Value | Node | Given] = [self.read(each) for each in others]
        read.append(last if form.takes_scalar and not isinstance(last, Register) else self.read(last))
        result = _Value(dtype)
        self.instructions.append(_Instruction(form, result, tuple(read), self.origin))
        return result

    def form(self, step: Step) -> _Form:
        types = [each.dtype for each in step.registers]
        if step.op in ("cast", "cast_nearest"):
            target, source = types
            parameters = f"<{target.cpp}, {source.cpp}, formula::{'WIDEN' if target == _FLOAT else 'NARROW'}>"
            if _FLOAT in types and any(each.name in _NARROW for each in types):
                return _Form("Cast", parameters)
        elif step.op in _FORMS and all(each.name in ("float32", "mask") for each in types):
            return _FORMS[step.op][-1 if isinstance(step.operands[-1], Register) else 0]
        raise _UnfitError

    def place(self, register: Register) -> Register | str:
        while register.test:
            register = register.choices[0 if Condition(register.test) in self.guard else 1]
        return register.home or register

    def read(self, operand: Operand) -> _Value:
        if not isinstance(operand, Register):
            name = f"{self.kernel.scalars.stem(operand)}Lanes"
            return self.filled.setdefault(operand, _Value(_FLOAT, name, operand))
        place = self.place(operand)
        if place not in self.values:
            if not isinstance(place, str) or place not in self.loads:
                raise _UnfitError  # two of the conditions depend on each other
            load = self.loads[place]
            self.values[place] = _Value(load.dtype, plain_name(load.window.tensor) * (load.dtype == _FLOAT))
            self.instructions.append(_Instruction(load, self.values[place], (), self.origin))
        return self.values[place]


class _Printer:
    """Gives values their variables. One that has no name takes a variable that is free again."""

    def __init__(self, kernel: Kernel, instructions: Sequence[_Instruction]) -> None:
        self.scalars, self.instructions = kernel.scalars, instructions
        self.taken = {*_LOCALS, *(each.name for each in kernel.transfers)}
        self.last_use: Mapping[object, int] = {
            operand: at for at, each in enumerate(instructions) for operand in each.operands
        }
        self.declared: dict[DType, list[str]] = {}
        self.temporaries: dict[DType, list[str]] = {}
        self.held: dict[_Value, str] = {}
        self.pointers: list[Parameter] = []
        self.given: dict[Node | Given, tuple[str, Parameter]] = {}
        self.calls: list[str] = []

    def chain(self, name: str, guard: Guard) -> Chain:
        self.name_overwritten()
        fills = [
            f"Reg::Duplicate({self.hold(each)}, {self.spell(each.scalar)});"
            for each in self.last_use
            if isinstance(each, _Value) and each.scalar
        ]
        body = []
        for origin, part in groupby(enumerate(self.instructions), key=lambda item: item[1].origin):
            if origin:
                body.append(f"// {comment_text(origin)}")
            body += [line for at, instruction in part for line in self.statements(at, instruction)]
        declarations = [
            f"Reg::{'MaskReg' if dtype.kind == 'bool' else f'RegTensor<{dtype.cpp}>'} {', '.join(names)};"
            for dtype, names in self.declared.items()
        ]
        parameters = [*self.pointers, *(parameter for _, parameter in self.given.values())]
        return Chain(name, guard, parameters, [*declarations, *fills], body, self.calls)

    def name_overwritten(self) -> None:
        """A value that is computed in place has its name from the start."""
        for form, result, operands, _ in reversed(self.instructions):
            if isinstance(form, _Form) and form.overwrites and result and isinstance(operands[0], _Value):
                operands[0].name = operands[0].name or result.name

    def statements(self, at: int, instruction: _Instruction) -> Iterator[str]:
        form, result, operands, _ = instruction
        texts = [self.spell(each) for each in operands]
        values = [each for each in dict.fromkeys(operands) if isinstance(each, _Value)]
        dying = [each for each in values if self.last_use[each] == at and not each.scalar]
        if isinstance(form, _Form) and form.overwrites and result:
            if values[0] in dying:
                self.held[result] = texts[0]
            else:
                yield self.call(_MOVE, self.hold(result), texts[0])
            texts.pop(0)
        for each in dying:
            del self.held[each]
        if isinstance(form, _Form):
            assert result
            yield self.call(form, self.held.get(result) or self.hold(result), *texts)
            return
        self.pointers.append(
            Parameter(f"__ubuf__ {form.ctype}* {form.name}", f"formula::Address({form.name})")
        )
        self.calls.append("LoadAlign" if result else "StoreAlign")
        if result:
            yield f"formula::LoadLanes({self.hold(result)}, {form.name}, repeat);"
        else:
            yield f"formula::StoreLanes({form.name}, repeat, {texts[0]}, lanes);"

    def call(self, form: _Form, *arguments: str) -> str:
        self.calls.append(form.name)
        return f"Reg::{form.name}{form.parameters}({', '.join(arguments)}{', lanes' if form.masked else ''});"

    def hold(self, value: _Value) -> str:
        dtype = value.dtype
        is_mask = dtype.kind == "bool"
        alive = sum((each.dtype.kind == "bool") == is_mask for each in self.held)
        if alive >= (_MOST_MASKS if is_mask else _MOST_VECTORS):
            raise _UnfitError
        temporaries = self.temporaries.setdefault(dtype, [])
        free = [each for each in temporaries if each not in self.held.values()]
        if free and not value.name:
            name = free[0]
        else:
            name = self.claim(value.name or ("mask" if is_mask else "tmp" if dtype == _FLOAT else "narrow"))
            self.declared.setdefault(dtype, []).append(name)
            if not value.name:
                temporaries.append(name)
        self.held[value] = name
        return name

    def spell(self, operand: _Value | Node | Given) -> str:
        if isinstance(operand, _Value):
            return self.held[operand]
        if isinstance(operand, Node) and operand.op == "const":
            return self.scalars.spell(operand)
        if operand not in self.given:
            name = self.claim(self.scalars.stem(operand))
            self.given[operand] = name, Parameter(f"float {name}", self.scalars.spell(operand))
        return self.given[operand][0]

    def claim(self, stem: str) -> str:
        name = unused(stem, self.taken)
        self.taken.add(name)
        return name
