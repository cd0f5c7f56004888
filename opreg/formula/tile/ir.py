"""The data of the tile IR. No pass reads a backend's language: that is only in the `spelling` of its table."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from opreg.formula.graph import Level, Node, Type
from opreg.hardware import DTYPES, DType

FLOAT = DTYPES["float32"]
# A condition, as a bit for each element.
MASK = DType("mask", 1, "bool", "uint8_t", "uint8")


class Instruction(NamedTuple):
    """A row of a backend's table: one way to do `op` on any of `dtypes`, or on every type if it names none.

    `op` is a function of `opreg.formula.functions`, or one of these:

        fill, copy, spread   a scalar, a register, or each row's value, in every element
        cast, cast_nearest   to another type, exactly or to the even neighbour of a tie
        cast_serial          the same, between types that only the scalar unit converts
        add_product, mul_add   a + b * c and a * b + c, written over a
        add_relu, sub_relu     relu(a + b) and relu(a - b)

    `operands` has a letter for each:

        t   a register of the result's level
        r   a register with a value for each row
        l   a register whose rows may all be its first: see `Register.repeats`
        s   a scalar
        b   a scalar, which the instruction reads from a block of UB

    An instruction without `operands` is a helper, which no pass chooses or looks into. The one exception is "repeat",
    which copies a tile's first row over the others if its operand, a Given, says so.
    """

    op: str
    spelling: str  # a format for the backend's printer: {0} is the result, and {1} the first operand
    operands: str = ""
    dtypes: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()  # the chip's calls that it makes, for reports
    serial: bool = False  # it runs on the scalar unit
    overlaps: bool = True  # its result may lie where an operand does
    consumes: bool = False  # it overwrites its first operand
    spare: bool = False  # a reduction that gets one more tile to work in, which may be its operand
    scratch: int = 0  # bits for each element, of a register that follows its operands
    needs: str = ""  # what the printer must include for it


@dataclass(frozen=True)
class Target:
    """What a backend can do. Of the instructions that fit an operation, the first is chosen."""

    instructions: Sequence[Instruction]
    on_scalars: Callable[[Node], bool]  # whether it can compute a SCALAR node outside the vector unit
    views: bool = False  # a name can stand for UB of any type, and for either of two buffers

    @cached_property
    def _by_op(self) -> dict[str, list[Instruction]]:
        found: dict[str, list[Instruction]] = {}
        for each in self.instructions:
            found.setdefault(each.op, []).append(each)
        return found

    def ways(self, op: str, dtype: DType) -> list[Instruction]:
        return [each for each in self._by_op.get(op, ()) if not each.dtypes or dtype.name in each.dtypes]

    def first(self, op: str, dtype: DType, levels: Sequence[Level], result: Level) -> Instruction | None:
        """The first way that takes operands of these levels. Any of them can be spread to make a `t`."""

        def fits(level: Level, letter: str) -> bool:
            if level == Level.SCALAR:
                return letter in "tsb"
            return letter == "t" or (letter == "r" and level < result)

        return next((each for each in self.ways(op, dtype) if all(map(fits, levels, each.operands))), None)


class Given(NamedTuple):
    """A scalar, or anything else, that the kernel around the steps supplies. Its printer knows each `name`."""

    name: str
    subject: Hashable = None

    @property
    def condition(self) -> Node:
        """The node that asks whether this holds."""
        return Node("given", value=self, type="bool")


# A Node here is of SCALAR level.
Scalar = Node | Given


class Condition(NamedTuple):
    test: Scalar
    holds: bool = True

    @property
    def opposite(self) -> Condition:
        return Condition(self.test, not self.holds)


# The conditions that must all hold for a step to run.
Guard = tuple[Condition, ...]


@dataclass(eq=False)
class Register:
    """A tile of values, or one value for each of a tile's rows. A `thin` tile has a single row.

    It is a temporary, unless it has a `home`, the name of a tensor in a queue or a lasting buffer, or unless it
    stands for the first of its two `choices` where `test` holds, and else for the second.
    """

    dtype: DType
    level: Level
    guard: Guard = ()
    home: str | None = None
    name: str = ""  # what the formula calls its value
    thin: bool = False
    repeats: Given | None = None  # says whether its first row stands for all, and is the only one written
    scratch: int = 0  # its bits for each element, if it is an instruction's scratch space
    test: Scalar | None = None
    choices: tuple[Register, ...] = ()

    @property
    def is_temporary(self) -> bool:
        return self.home is None and not self.choices

    def held(self) -> list[Register]:
        """The registers that must stay alive while this one is."""
        found, stack = {self: None}, [self]
        while stack:
            fresh = [choice for choice in stack.pop().choices if choice not in found]
            found |= dict.fromkeys(fresh)
            stack += fresh
        return list(found)


Operand = Register | Node | Given

# It moves nothing: it names its result, which has `choices`.
CHOOSE = Instruction("choose", "")


@dataclass(eq=False)
class Step:
    """One instruction, which writes `result`. `origin` is the assignment that it is a part of."""

    instruction: Instruction
    result: Register
    operands: tuple[Operand, ...] = ()
    guard: Guard = ()
    origin: str = ""

    @property
    def op(self) -> str:
        return self.instruction.op

    @property
    def sources(self) -> list[Register]:
        return [each for each in self.operands if isinstance(each, Register)]

    @property
    def registers(self) -> list[Register]:
        return [self.result, *self.sources]


def computed_in(type_: Type) -> DType:
    """The type of the register for a node of this type."""
    return {"float": FLOAT, "bool": MASK}.get(type_) or DTYPES[type_]


def stored_as(dtype: DType) -> DType:
    """The type in which a tensor is copied and cast."""
    return DTYPES["uint8"] if dtype.kind == "bool" else dtype


def constant(value: float, dtype: DType) -> Node:
    """A number, as an operand beside registers of that type."""
    if dtype.kind == "float":
        return Node("const", value=float(value))
    return Node("const", value=int(value), type="int64" if dtype.bits == 64 else "int32")
