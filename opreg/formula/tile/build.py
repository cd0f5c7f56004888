"""Chooses a target's instructions for the nodes of a legalised program, and routes its casts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from opreg.formula.casts import cast_route
from opreg.formula.extents import ONE
from opreg.formula.functions import OPERATIONS, REDUCTIONS
from opreg.formula.graph import Level, Node, ordered
from opreg.formula.tile.guards import branch_test, find_guards, is_branch, operand_guards, within
from opreg.formula.tile.ir import (
    CHOOSE,
    FLOAT,
    MASK,
    Condition,
    Given,
    Guard,
    Instruction,
    Operand,
    Register,
    Scalar,
    Step,
    Target,
    computed_in,
    constant,
    stored_as,
)
from opreg.formula.types import integer_range
from opreg.hardware import DTYPES, DType

# Beyond this many registers behind nested choices, one copy of the chosen is shorter than a case for each.
_MAX_DELIVERED = 15


class TileBuilder:
    """Appends steps to `steps`, under the `guard` and `origin` of the moment.

    `values` holds the register of every node computed so far. `load` makes the steps for a load, which only the
    backend can address. `names` is the program's.
    """

    def __init__(self, target: Target, names: Mapping[Node, str], load: Callable[[Node], Register]) -> None:
        self.target, self.names, self.load = target, names, load
        self.steps: list[Step] = []
        self.values: dict[Node, Register] = {}
        self.guard: Guard = ()
        self.origin = ""

    def missing(self, roots: Iterable[Node]) -> list[Node]:
        """The vector nodes that have still to be computed for these, in order."""

        def known(node: Node) -> bool:
            return node in self.values or node.level == Level.SCALAR

        return [node for node in ordered(roots, stop=known) if not known(node)]

    def guards(self, roots: Sequence[Node]) -> dict[Node, Guard]:
        """For each node behind the roots, the conditions that hold wherever it is read."""
        return find_guards(roots, self.missing(roots))

    def compute(self, root: Node, guards: Mapping[Node, Guard]) -> None:
        """The steps for a node, and for all that it still lacks."""
        for node in self.missing([root]):
            self.guard, self.origin = guards.get(node, ()), node.origin
            value = self.values[node] = self.select(node)
            value.name = self.names.get(node, value.name)
        self.guard = ()

    def select(self, node: Node) -> Register:
        """The steps for one node, whose operands are computed."""
        if node.op == "load":
            return self.load(node)
        if node.op in REDUCTIONS:
            return self.reduce(node)
        if is_branch(node):
            return self._branch(node)
        if node.op not in OPERATIONS:
            return self._conversion(node, self.at(node.args[0], node.level))
        return self.apply(node.op, *map(self.operand, node.args), level=node.level)

    def operand(self, node: Node) -> Register | Node:
        return node if node.level == Level.SCALAR else self.values[node]

    def register(self, dtype: DType, level: Level, *, thin: bool = False) -> Register:
        return Register(dtype, level, self.guard, thin=thin)

    def emit(self, instruction: Instruction, result: Register, *operands: Operand) -> Register:
        """One step, as it is given. A backend calls its helpers through this."""
        if instruction.scratch:
            level = max(each.level for each in (result, *operands) if isinstance(each, Register))
            operands += (Register(DTYPES["uint8"], level, scratch=instruction.scratch),)
        self.steps.append(Step(instruction, result, operands, self.guard, self.origin))
        return result

    def apply(
        self, op: str, *operands: Operand, level: Level | None = None, result: Register | None = None
    ) -> Register:
        """An elementwise function, by the first instruction that fits. Its operands are spread as that needs."""
        level = level or max(each.level for each in operands if isinstance(each, Register))
        dtype = _dtype(operands[1:] if op == "where" else operands)
        instruction = self._first(op, dtype, operands, level)
        fitted = [
            self.spread(each, level) if letter == "t" else each
            for each, letter in zip(operands, instruction.operands, strict=True)
        ]
        result = result or self.register(MASK if OPERATIONS[op].kind.gives_condition else dtype, level)
        return self.emit(instruction, result, *fitted)

    def _first(self, op: str, dtype: DType, operands: Sequence[Operand], level: Level) -> Instruction:
        levels = [each.level if isinstance(each, Register) else Level.SCALAR for each in operands]
        if instruction := self.target.first(op, dtype, levels, level):
            return instruction
        raise NotImplementedError(f"the backend has no {op} for {dtype.name}")

    def _simple(self, op: str, result: Register, operand: Operand) -> Register:
        return self.emit(self._first(op, result.dtype, [operand], result.level), result, operand)

    def fill(self, result: Register, value: Scalar | float) -> Register:
        scalar = value if isinstance(value, Node | Given) else constant(value, result.dtype)
        return self._simple("fill", result, scalar)

    def copy(self, result: Register, source: Register) -> Register:
        return self._simple("copy", result, source)

    def at(self, node: Node, level: Level) -> Register:
        """A node's value, repeated to fill a register of that level."""
        return self.spread(self.operand(node), level)

    def spread(self, value: Operand, level: Level) -> Register:
        if isinstance(value, Register) and value.level == level:
            return value
        dtype = _dtype([value])
        if dtype == MASK:
            # Only numbers can be spread.
            one, zero = constant(1, FLOAT), constant(0, FLOAT)
            number: Operand
            if isinstance(value, Node):
                number = Node("where", (value, one, zero))
            else:
                number = self.apply("where", value, one, zero)
            return self.apply("gt", self.spread(number, level), zero)
        if isinstance(value, Register):
            return self._simple("spread", self.register(dtype, level), value)
        return self.fill(self.register(dtype, level), value)

    def _branch(self, node: Node) -> Register:
        """`where` on a scalar: only the side that is chosen gets computed, and if possible nothing is moved."""
        outer = self.guard
        result = self.register(computed_in(node.type), node.level)
        # A row's value may be read in another function, where no name for the choice would reach.
        named = self.target.views and node.level == Level.ELEMENT
        choices = []
        for arg, guard in zip(node.args[1:], operand_guards(node, outer)[1:], strict=True):
            self.guard = guard
            if named:
                choices.append(self.at(arg, node.level))
            elif arg.level == Level.SCALAR:
                self.fill(result, arg)
            else:
                self.copy(result, self.at(arg, node.level))
        self.guard = outer
        if named:
            result.test, result.choices = branch_test(node), tuple(choices)
            self.steps.append(Step(CHOOSE, result, origin=self.origin))
        return result

    def reduce(self, node: Node, source: Register | None = None, result: Register | None = None) -> Register:
        """Of this tile's part of the operand, or of `source`. The instruction also gets Given("columns", width)."""
        source = source or self.at(node.args[0], Level.ELEMENT)
        instruction = self._first(node.op, source.dtype, [source], Level.ELEMENT)
        if instruction.consumes and node.value != ONE:
            # The copy falls away if nothing else reads the source.
            source = self.copy(self.register(source.dtype, Level.ELEMENT), source)
        operands: list[Operand] = [source, Given("columns", node.value)]
        if instruction.spare:
            operands.append(source if node.value == ONE else self.register(source.dtype, Level.ELEMENT))
        return self.emit(instruction, result or self.register(source.dtype, Level.ROW), *operands)

    def _conversion(self, node: Node, source: Register) -> Register:
        if node.op == "to_int":
            return self._rounded(source, node.value, computed_in(node.type))
        if node.op == "narrow":
            source = self.cast(source, node.value)
        return self.cast(source, computed_in(node.type))

    def _rounded(self, source: Register, dtype: DType, integer: DType) -> Register:
        """A float as an `integer` within the range of `dtype`. A cast saturates, and gives 0 for NaN."""
        result = self.cast(source, integer)
        if dtype != integer:
            for op, end in zip(("max", "min"), integer_range(dtype), strict=True):
                result = self.apply(op, result, constant(end, integer))
        return result

    def cast(self, source: Register, dtype: DType, *, whole: bool = False) -> Register:
        for stop in cast_route(source.dtype, dtype, whole=whole):
            op = "cast_serial" if stop.serial else "cast_nearest" if stop.rounds else "cast"
            source = self._simple(op, self.register(stop.dtype, source.level, thin=source.thin), source)
        return source

    def stored(self, source: Register, dtype: DType) -> Register:
        """A value in the type of the tensor that it is stored to."""
        if source.dtype == FLOAT and any(stop.serial for stop in cast_route(FLOAT, stored_as(dtype))):
            source = self._rounded(source, dtype, DTYPES["int32" if dtype.size < 4 else "int64"])
        return self.cast(source, stored_as(dtype), whole=dtype.kind == "bool")

    def deliver(self, source: Register, home: str) -> None:
        """Have the steps that made a value write it to `home`, or else copy it there."""
        outer = self.guard
        if source.test and len(source.held()) <= _MAX_DELIVERED:
            for choice, holds in zip(source.choices, (True, False), strict=True):
                self.guard = within(outer, Condition(source.test, holds))
                self.deliver(choice, home)
            self.guard = outer
        elif source.is_temporary and set(outer) <= set(source.guard) and not self._may_outlive(source):
            source.home = home
        else:
            self.copy(Register(source.dtype, source.level, home=home), source)

    def _may_outlive(self, register: Register) -> bool:
        """A row's value may be made, or read, while no output buffer is allocated."""
        return register.level == Level.ROW and register in self.values.values()


def _dtype(operands: Sequence[Operand]) -> DType:
    """That of the registers among these, or else of the scalars."""
    dtypes = [each.dtype for each in operands if isinstance(each, Register)]
    dtypes += [computed_in(each.type) for each in operands if isinstance(each, Node)]
    return dtypes[0]
