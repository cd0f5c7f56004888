"""Vector calls on registers, before the registers are given places in UB."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from opreg.backend import Level

# The conditions on scalars, in C++, that must all hold for a step to run.
Guard = tuple[str, ...]

MASK = "mask"


@dataclass(eq=False)
class Register:
    """A tile of values, or one value for each of a tile's rows.

    It is a temporary, unless it has a `home`, the name of a tensor in a queue or a lasting buffer, or unless
    it stands for whichever of its two `choices` a `condition` picks. `name` is what the formula calls its value.
    """

    ctype: str
    level: Level
    bits: int
    guard: Guard = ()
    home: str | None = None
    condition: str = ""
    choices: tuple[Register, ...] = ()
    name: str = ""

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


class Reinterpreted(NamedTuple):
    """A register's bits, as another type."""

    register: Register
    ctype: str


class Count(NamedTuple):
    """How many values a call works on: those of a tile, or one for each of its rows.

    `function`, if given, turns that number into the unit that the call counts in.
    """

    level: Level
    function: str = ""


Argument = Register | Reinterpreted | Count | str


@dataclass
class Step:
    """One call, which writes its first argument.

    With `overlaps`, that may be where an operand was. `calls` names the Ascend C calls that a helper makes.
    """

    function: str
    args: tuple[Argument, ...]
    guard: Guard = ()
    overlaps: bool = True
    is_copy: bool = False
    calls: tuple[str, ...] = field(default=())
    serial: bool = False  # it runs on the scalar unit
    origin: str = ""  # the assignment that it is a part of
    header: str = ""  # of opreg/formula/, that its function needs beyond the kernel's own

    @property
    def registers(self) -> list[Register]:
        tensors = [arg for arg in self.args if isinstance(arg, Register | Reinterpreted)]
        return [each if isinstance(each, Register) else each.register for each in tensors]
