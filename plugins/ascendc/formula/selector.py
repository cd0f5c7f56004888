"""Chooses the Ascend C calls for the nodes of an expanded program."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opreg.backend import COMBINE, ONE, REDUCTIONS, Level, Node, integer_range, ordered
from opreg.hardware import DType

from .calls import COMPARE_MODES, ON_FLOATS, ON_INTEGERS, ON_MASKS, ON_SCALAR_UNIT, ROUND_MODES
from .casts import route, storage_type
from .registers import MASK, Argument, Count, Guard, Register, Reinterpreted, Step
from .scalars import Scalars

# The struct of opreg/formula/reduce.h for each reduction, and the call that finishes a row of floats.
_REDUCERS = {
    "sum": ("Sum", "WholeReduceSum"),
    "amax": ("Greatest", "WholeReduceMax"),
    "amin": ("Smallest", "WholeReduceMin"),
}
# Beyond this many registers behind nested choices, one copy of the chosen is shorter than a case for each.
_MAX_DELIVERED = 15


class Selector:
    """Appends steps to `steps`. `values` holds the register of every node computed so far."""

    def __init__(self, scalars: Scalars) -> None:
        self.scalars = scalars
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
        guards: dict[Node, Guard] = dict.fromkeys(roots, ())
        for node in reversed(self.missing(roots)):
            for arg, guard in zip(node.args, self._branches(node, guards[node]), strict=True):
                guards[arg] = tuple(each for each in guards.get(arg, guard) if each in guard)
        return guards

    def _branches(self, node: Node, guard: Guard) -> list[Guard]:
        if node.op == "where" and node.args[0].level == Level.SCALAR:
            condition = self.scalars.value(node.args[0])
            return [guard, *(tuple(dict.fromkeys([*guard, each])) for each in (condition, f"!{condition}"))]
        return [guard] * len(node.args)

    def compute(self, node: Node) -> Register:
        """The steps for one node, whose operands are computed."""
        op, level = node.op, node.level
        if op in REDUCTIONS:
            return self.reduce(node)
        if op == "where":
            return self.branch(node) if node.args[0].level == Level.SCALAR else self.blend(node)
        if op in COMPARE_MODES:
            return self.compare(self.at(node.args[0], level), op, self.operand(node.args[1], level))
        if op in ON_SCALAR_UNIT:
            return self.bitwise(node)
        if op in ON_FLOATS and ON_FLOATS[op].with_scalar:
            return self.arithmetic(op, self.at(node.args[0], level), self.operand(node.args[1], level))
        args = [self.at(arg, level) for arg in node.args]
        if op in ON_MASKS:
            return self.on_words(ON_MASKS[op], args, Count(level, "formula::MaskWords"))
        if op in ("from_int", "to_int", "narrow"):
            return self.conversion(node, args[0])
        result = self.register(args[0].ctype, level)
        if op in ROUND_MODES:
            self.call("Cast", result, *args, f"AscendC::RoundMode::{ROUND_MODES[op]}", Count(level))
        elif floats := ON_FLOATS[op].scratch:
            scratch = Register("uint8_t", level, 32 * floats)
            self.call(ON_FLOATS[op].name, result, *args, scratch, Count(level), overlaps=False)
        else:
            self.call(ON_FLOATS[op].name, result, *args, Count(level))
        return result

    def bitwise(self, node: Node) -> Register:
        """An operation that only integers have: on the vector unit, where that has a form for its operands."""
        call, level = ON_INTEGERS.get(node.op), node.level
        if call and call.name and node.type == "int32":
            operands = [self.at(arg, level) for arg in node.args]
            return self.on_words(call.name, operands, Count(level, "formula::HalfWords"))
        result = self.register(self.scalars.ctype(node), level)
        a, b = (self.operand(arg, level) for arg in node.args)
        if call and call.with_scalar and node.type == "int32" and isinstance(b, str):
            self.call(call.with_scalar, result, a, b, Count(level))
        else:
            function = f"Each<formula::serial::{ON_SCALAR_UNIT[node.op]}>"
            self.serial(function, result, a, b, Count(level), header="serial_integers.h")
        return result

    def on_words(self, name: str, operands: Sequence[Register], count: Count) -> Register:
        """And, Or or Not, which on Atlas A2 take only 16-bit types."""
        result = self.register(operands[0].ctype, count.level)
        self.call(name, *(Reinterpreted(each, "uint16_t") for each in (result, *operands)), count)
        return result

    def register(self, ctype: str, level: Level) -> Register:
        return Register(ctype, level, 1 if ctype == MASK else 64 if ctype == "int64_t" else 32, self.guard)

    def call(self, name: str, *args: Argument, overlaps: bool = True, is_copy: bool = False) -> None:
        """A call of Ascend C, or of its namesake on the scalar unit for a type that the vector unit lacks."""
        if name != "Cast" and any(isinstance(arg, Register) and arg.ctype == "int64_t" for arg in args):
            self.serial(name, *args, overlaps=overlaps, is_copy=is_copy)
        else:
            self.add(Step(f"AscendC::{name}", args, overlaps=overlaps, is_copy=is_copy, calls=(name,)))

    def serial(
        self,
        name: str,
        *args: Argument,
        overlaps: bool = True,
        is_copy: bool = False,
        header: str = "serial.h",
    ) -> None:
        """A loop on the scalar unit."""
        calls = ("GetValue", "SetValue")
        self.add(
            Step(f"formula::serial::{name}", args, (), overlaps, is_copy, calls, serial=True, header=header)
        )

    def helper(self, name: str, calls: Sequence[str], *args: Argument) -> None:
        """A call of opreg/formula/rows.h."""
        self.add(Step(f"formula::{name}", args, overlaps=False, calls=tuple(calls)))

    def add(self, step: Step) -> None:
        step.guard, step.origin = self.guard, self.origin
        self.steps.append(step)

    def operand(self, node: Node, level: Level) -> Register | str:
        return self.scalars.value(node) if node.level == Level.SCALAR else self.at(node, level)

    def at(self, node: Node, level: Level) -> Register:
        """A node's value, repeated to fill a register of that level."""
        if node.level == level:
            return self.values[node]
        if node.level == Level.SCALAR:
            value = self.scalars.value(node)
            value = f"({value} ? 1.0f : 0.0f)" if node.type == "bool" else value
            result = self.filled(self.register(self.scalars.ctype(node), level), value)
        else:
            source = self.values[node]
            if node.type == "bool":
                ones = self.filled(self.register("float", Level.ROW), "1.0f")
                source = self.select(source, ones, "0.0f")
            result = self.register(source.ctype, level)
            self.helper("Spread", ("Brcb", "Copy"), result, source, "blocks_", "tile")
        return self.compare(result, "gt", "0.0f") if node.type == "bool" else result

    def filled(self, register: Register, value: str) -> Register:
        self.call("Duplicate", register, value, Count(register.level))
        return register

    def copy(self, target: Register, source: Register) -> Register:
        # A product keeps the sign of a zero, which a sum would lose.
        one = self.scalars.literal(1, source.ctype)
        self.call("Muls", target, source, one, Count(source.level), is_copy=True)
        return target

    def arithmetic(self, op: str, a: Register, b: Register | str, result: Register | None = None) -> Register:
        result = result or self.register(a.ctype, a.level)
        self.call(
            ON_FLOATS[op].with_scalar if isinstance(b, str) else ON_FLOATS[op].name,
            result,
            a,
            b,
            Count(a.level),
        )
        return result

    def compare(self, a: Register, op: str, b: Register | str) -> Register:
        result = self.register(MASK, a.level)
        name = "CompareScalar" if isinstance(b, str) else "Compare"
        count = Count(a.level, "formula::WholeRepeats")
        self.call(name, result, a, b, f"AscendC::CMPMODE::{COMPARE_MODES[op]}", count)
        return result

    def blend(self, node: Node) -> Register:
        mask, a = (self.at(arg, node.level) for arg in node.args[:2])
        return self.select(
            mask, a, (self.operand if node.type == "float" else self.at)(node.args[2], node.level)
        )

    def select(self, mask: Register, a: Register, b: Register | str) -> Register:
        result = self.register(a.ctype, a.level)
        # Select moves bits unchanged, and on Atlas A2 takes only floats.
        target, first, second = (
            Reinterpreted(each, "float") if isinstance(each, Register) and each.ctype == "int32_t" else each
            for each in (result, a, b)
        )
        mode = f"AscendC::SELMODE::VSEL_TENSOR_{'SCALAR' if isinstance(b, str) else 'TENSOR'}_MODE"
        self.call("Select", target, mask, first, second, mode, Count(a.level))
        return result

    def branch(self, node: Node) -> Register:
        """`where` on a scalar: only the side that is chosen gets computed, and nothing is moved."""
        outer = self.guard
        result = self.register(self.scalars.ctype(node), node.level)
        choices = []
        for arg, guard in zip(node.args[1:], self._branches(node, outer)[1:], strict=True):
            self.guard = guard
            choices.append(self.at(arg, node.level))
            if node.level == Level.ROW:
                # A row's value may be read in another function, where no name for the choice would reach.
                self.copy(result, choices.pop())
        self.guard = outer
        if choices:
            result.condition, result.choices = self.scalars.value(node.args[0]), tuple(choices)
            self.steps.append(Step("", (result,), origin=self.origin))
        return result

    def reduce(self, node: Node) -> Register:
        source = self.at(node.args[0], Level.ELEMENT)
        result = self.register(source.ctype, Level.ROW)
        columns = "1"
        if node.value != ONE:
            # The row is folded where it lies. The copy falls away if nothing else reads the source.
            source = self.copy(self.register(source.ctype, Level.ELEMENT), source)
            columns = f"tile.Columns({self.scalars.width(node.value)})"
        combine = ON_FLOATS[COMBINE[node.op]].name
        reducer, whole = _REDUCERS[node.op]
        function, finish = ("Reduce", whole) if node.type == "float" else ("ReduceIntegers", "GetValue")
        self.helper(f"{function}<formula::{reducer}>", (combine, finish), result, source, columns, "tile")
        return result

    def conversion(self, node: Node, source: Register) -> Register:
        if node.op == "to_int":
            return self.rounded(source, node.value, self.scalars.ctype(node))
        if node.op == "narrow":
            source = self.cast(source, node.value.cpp)
        return self.cast(source, self.scalars.ctype(node))

    def rounded(self, source: Register, dtype: DType, integer: str) -> Register:
        """A float as an `integer` within the range of `dtype`. Cast saturates, and gives 0 for NaN."""
        result = self.cast(source, integer)
        if dtype.cpp != integer:
            for op, end in zip(("max", "min"), integer_range(dtype), strict=True):
                result = self.arithmetic(op, result, self.scalars.literal(end, integer))
        return result

    def cast(self, source: Register, ctype: str) -> Register:
        for stop, mode, is_serial in route(source.ctype, ctype):
            result = self.register(stop, source.level)
            emit = self.serial if is_serial else self.call
            emit("Cast", result, source, mode, Count(source.level), overlaps=False)
            source = result
        return source

    def store(self, source: Register, dtype: DType, home: str) -> None:
        """Convert a value to a tensor's type, into the tensor named `home`."""
        if source.ctype == "float" and any(step.serial for step in route("float", storage_type(dtype))):
            source = self.rounded(source, dtype, "int32_t" if dtype.size < 4 else "int64_t")
        self.deliver(self.cast(source, storage_type(dtype)), home)

    def deliver(self, source: Register, home: str) -> None:
        """Have the steps that made a value write it to `home`, or else copy it there."""
        outer = self.guard
        if source.choices and len(source.held()) <= _MAX_DELIVERED:
            for choice, condition in zip(
                source.choices, (source.condition, f"!{source.condition}"), strict=True
            ):
                self.guard = tuple(dict.fromkeys([*outer, condition]))
                self.deliver(choice, home)
            self.guard = outer
        elif source.is_temporary and set(outer) <= set(source.guard) and not self._may_outlive(source):
            source.home = home
        else:
            self.copy(Register(source.ctype, source.level, source.bits, home=home), source)

    def _may_outlive(self, register: Register) -> bool:
        """A row's value may be made, or read, while no output buffer is allocated."""
        return register.level == Level.ROW and register in self.values.values()
