"""What is known about one function of the formula language. `functions.py` has the records themselves."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple


class Kind(Enum):
    """The types that a function takes and gives."""

    FLOAT = auto()  # floats
    NUMBER = auto()  # floats, or integers within an integer expression
    POWER = auto()  # as NUMBER, if the exponent is a constant; else as FLOAT
    INTEGER = auto()  # integers only, wherever its result goes
    COMPARISON = auto()  # a condition, from two integers, two floats or two strs
    TEST = auto()  # a condition, from a float
    LOGIC = auto()  # a condition, from conditions
    CHOICE = auto()  # a condition, and then as NUMBER

    @property
    def gives_condition(self) -> bool:
        return self in (Kind.COMPARISON, Kind.TEST, Kind.LOGIC)


class Spread(Enum):
    """How errors pass through a function where its derivative does not tell. `rounding.py` has each rule."""

    NONE = auto()  # they do not
    KEPT = auto()  # unchanged
    ROOT = auto()  # by a slope that is unbounded at 0
    SELECTED = auto()  # those of every operand that may be the result
    CHOSEN = auto()  # those of one side, or the distance to the other if the condition is in doubt
    STEP = auto()  # a whole step, near a jump
    COMPARED = auto()  # either truth, where the operands nearly meet
    TRUTH = auto()  # either truth, where an operand may be 0
    WHOLE = auto()  # what the neighbouring integers give, where an operand is in doubt
    SUMMED = auto()  # those of a row, and of a pairwise sum
    AVERAGED = auto()  # the same, over the row's length
    MULTIPLIED = auto()  # those of a row, and a rounding for each factor
    EXTREME = auto()  # those of every element of a row that may be the result


class Function(NamedTuple):
    """An operation of the graph. A field that is a rule holds text in the formula language: see `rules.py`.

    numpy       its value, from the module `numpy` and the operands. The module is passed, as SCons must not load it
    torch       the same as PyTorch source, with `{0}` for the first operand
    derivative  a rule for each operand, as torch has it at ties and kinks. `y` is the result, and `n` a row's length
    error       a Spread; or a rule for the error that it adds to its operands', in units of 2**-24
    fold        its value on Python numbers. Where that raises or is missing, the backend's arithmetic decides
    expansion   a rule in simpler functions, for a backend that has no call for it on floats
    short_expansions    by the name of a type, a shorter rule for an operand that holds values of that type
    rounded_expansions  by the name of a type, a shorter rule for a result that is only ever rounded to that type
    integer_expansion   the same on integers, of which `INTEGER` is the type and `BITS` the width
    """

    name: str
    parameters: tuple[str, ...]
    kind: Kind
    numpy: Callable[..., Any]
    torch: str
    derivative: tuple[str, ...]
    error: Spread | str
    spellings: tuple[str, ...] = ()  # the names that a formula calls it by
    operator: type[ast.AST] | None = None
    fold: Callable[..., Any] | None = None
    expansion: str = ""
    integer_expansion: str = ""
    combines: str = ""  # for a reduction of the last axis, the function that joins two of its parts
    commutes: bool = False
    on_conditions: str = ""  # the function that it means where all its operands are conditions
    on_floats: str = ""  # the remedy, where an INTEGER function is given a float
    note: str = ""  # for the manual
    short_expansions: Mapping[str, str] = {}
    rounded_expansions: Mapping[str, str] = {}


class Shorthand(NamedTuple):
    """A function along the last axis that stands for its `rule`, from which all else about it follows."""

    name: str
    rule: str
    torch: str
    keeps_width: bool = False
    note: str = ""


class Step(NamedTuple):
    """An elementwise operation that only expansions use. The reference never sees one."""

    name: str
    parameters: tuple[str, ...]
    kind: Kind
    fold: Callable[..., Any] | None = None
    expansion: str = ""
    short_expansions: Mapping[str, str] = {}
    rounded_expansions: Mapping[str, str] = {}
    integer_expansion: str = ""
    commutes: bool = False
