"""Passes that make steps cheaper. Each uses only instructions that the target's table has, and keeps every value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, permutations
from typing import NamedTuple

from opreg.formula.graph import Level, Node
from opreg.formula.tile.guards import within
from opreg.formula.tile.ir import FLOAT, Condition, Given, Instruction, Operand, Register, Step, Target

# For each operation, the value of a second operand that leaves the first as it is.
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1}
_COMMUTING = ("add", "mul", "max", "min")
# On float16 operands, each gives the same bits as in float32 and then rounded: 24 bits are twice 11, and two more.
_ROUND_ONCE = ("add", "sub", "mul", "max", "min", "abs", "relu")


def improve(
    stages: Sequence[list[Step]], target: Target, outputs: Collection[str] = (), *, short_of_ub: bool = False
) -> None:
    """Rewrites each stage in place. `outputs` are the homes that are stored, and so are read whole.

    A row that later stages share is repeated only once, which is cheapest. With `short_of_ub`, it stays `thin`.
    """
    _read_lines(_Flow(stages), target, outputs, short_of_ub)
    _skip_neutral(_Flow(stages), target, outputs)
    _keep_narrow(_Flow(stages), target)
    _fuse(_Flow(stages), target)
    _fuse_relu(_Flow(stages), target)


def hoist_fills(stages: Sequence[list[Step]], setup: list[Step]) -> None:
    """Move to `setup` the fills that give every row a scalar, for a target that cannot read one from a block."""
    flow = _Flow(stages)
    filled: dict[Operand, Register] = {}
    moved: dict[Step, list[Step]] = {}
    for step in flow.stage:
        result, readers = step.result, flow.readers(step.result)
        if (
            step.op != "fill"
            or result.level != Level.ROW
            or not result.is_temporary
            or flow.writers(result) != [step]
        ):
            continue
        first = filled.setdefault(step.operands[0], result)
        if first is result:
            setup.append(Step(step.instruction, result, step.operands))
        for reader in readers:
            reader.operands = tuple(first if each is result else each for each in reader.operands)
        moved[step] = []
    flow.rewrite(moved)


class _Flow:
    """Who writes and who reads each register. Registers that have the same home count as one."""

    def __init__(self, stages: Sequence[list[Step]]) -> None:
        self.stages = stages
        self.stage: dict[Step, int] = {}
        self._writers: defaultdict[Register | str, list[Step]] = defaultdict(list)
        self._readers: defaultdict[Register | str, list[Step]] = defaultdict(list)
        for number, stage in enumerate(stages):
            for step in stage:
                self.stage[step] = number
                # A helper may both read and write any of its registers.
                is_helper = not step.instruction.operands
                for register in step.registers if is_helper else [step.result]:
                    self.writers(register).append(step)
                for register in [*(step.registers if is_helper else step.sources), *step.result.choices]:
                    self.readers(register).append(step)

    def writers(self, register: Register) -> list[Step]:
        return self._writers[register.home or register]

    def readers(self, register: Register) -> list[Step]:
        return self._readers[register.home or register]

    def only_for(self, reader: Step, operand: Operand) -> Step | None:
        """The step that makes a temporary for this one use, in the same stage and under the same guard."""
        if not isinstance(operand, Register) or not operand.is_temporary or self.readers(operand) != [reader]:
            return None
        writers = self.writers(operand)
        alike = [
            each for each in writers if (self.stage[each], each.guard) == (self.stage[reader], reader.guard)
        ]
        return writers[0] if len(writers) == len(alike) == 1 else None

    def rewrite(self, changes: dict[Step, list[Step]]) -> None:
        for stage in self.stages:
            stage[:] = [each for step in stage for each in changes.get(step, [step])]


def _find(target: Target, op: str, letters: str, like: Register) -> Instruction | None:
    return next((each for each in target.ways(op, like.dtype) if each.operands == letters), None)


def _same(operand: Operand, register: Register) -> bool:
    return isinstance(operand, Register) and (operand.home or operand) == (register.home or register)


def _read_lines(flow: _Flow, target: Target, outputs: Collection[str], short_of_ub: bool) -> None:
    """A row that would be repeated down its tile stays one row, if every reader can take it with a stride of 0."""
    dropped: dict[Step, list[Step]] = {}
    for repeat in [step for step in flow.stage if step.op == "repeat" and not step.sources]:
        line, (window,) = repeat.result, repeat.operands
        readers = [step for step in flow.readers(line) if step is not repeat]
        forms = [form for step in readers if (form := _with_line(step, line, target))]
        elsewhere = any(flow.stage[step] != flow.stage[repeat] for step in readers)
        if len(forms) < len(readers) or line.home in outputs or (elsewhere and not short_of_ub):
            continue
        assert isinstance(window, Given)
        for step, form in zip(readers, forms, strict=True):
            step.instruction, step.operands = form
        for step in [*flow.writers(line), *readers]:
            for register in step.registers:
                if _same(register, line):
                    register.repeats, register.thin = window, elsewhere
        dropped[repeat] = []
    flow.rewrite(dropped)


def _with_line(step: Step, line: Register, target: Target) -> tuple[Instruction, tuple[Operand, ...]] | None:
    if step.instruction.operands != "tt" or _same(step.result, line):
        return None
    first, second = (
        step.operands[::-1] if step.op in _COMMUTING and _same(step.operands[0], line) else step.operands
    )
    instruction = _find(target, step.op, "tl", line)
    return (instruction, (first, second)) if instruction and not _same(first, line) else None


def _skip_neutral(flow: _Flow, target: Target, outputs: Collection[str]) -> None:
    """A product with an absent input, whose default is 1, is left out. So is a sum with one whose default is 0."""
    changes: dict[Step, list[Step]] = {}
    for fill in [step for step in flow.stage if step.op == "fill" and step.guard]:
        default, (value,), absent = fill.result, fill.operands, fill.guard[-1]
        others = [step for step in flow.writers(default) if step is not fill]
        if not isinstance(value, Node) or value.op != "const" or default.level != Level.ELEMENT:
            continue
        # No step writes an input that is present.
        if not (others or default.home) or any(absent.opposite not in step.guard for step in others):
            continue
        readers = [step for step in flow.readers(default) if absent.opposite not in step.guard]
        skipped = {
            step: _unless(absent, step, kept, target)
            for step in readers
            if step not in changes and (kept := _left_as_it_is(step, default, value.value))
        }
        changes |= skipped
        if len(skipped) == len(readers) and default.home not in outputs:
            changes[fill] = []
    flow.rewrite(changes)


def _left_as_it_is(step: Step, register: Register, value: float) -> Register | None:
    """The operand that is the step's result, if `register` holds `value`."""
    if _NEUTRAL.get(step.op) != value or step.instruction.operands not in ("tt", "tl"):
        return None
    orders = permutations(step.sources) if step.op in _COMMUTING else [tuple(step.sources)]
    return next(
        (a for a, b in orders if _same(b, register) and not _same(a, register) and not a.repeats), None
    )


def _unless(absent: Condition, step: Step, kept: Register, target: Target) -> list[Step]:
    copy = target.ways("copy", kept.dtype)[0]
    return [
        Step(step.instruction, step.result, step.operands, within(step.guard, absent.opposite), step.origin),
        Step(copy, step.result, (kept,), within(step.guard, absent), step.origin),
    ]


def _keep_narrow(flow: _Flow, target: Target) -> None:
    """One operation between casts from and to float16 is done in float16."""
    changes: dict[Step, list[Step]] = {}
    for back in [step for step in flow.stage if step.op == "cast_nearest"]:
        step = flow.only_for(back, back.operands[0])
        if not step or step.op not in _ROUND_ONCE or back.result.dtype.name != "float16":
            continue
        casts = [cast for each in step.operands if (cast := flow.only_for(step, each)) and cast.op == "cast"]
        sources = tuple(cast.sources[0] for cast in casts)
        narrow = _find(target, step.op, step.instruction.operands, back.result)
        if narrow and [each.dtype for each in sources] == [back.result.dtype] * len(step.operands):
            changes |= {each: [] for each in (*casts, step)}
            changes[back] = [Step(narrow, back.result, sources, back.guard, step.origin)]
    flow.rewrite(changes)


def _fuse(flow: _Flow, target: Target) -> None:
    """A product and the sum that follows it become one instruction, which overwrites an operand that is done with."""
    changes: dict[Step, list[Step]] = {}
    for product, total in (pair for stage in flow.stages for pair in pairwise(stage)):
        result = total.result
        if (product.op, total.op, result.dtype, result.level) != ("mul", "add", FLOAT, Level.ELEMENT):
            continue
        if product.result.level != Level.ELEMENT:
            continue
        if not (
            flow.only_for(total, product.result) and result.is_temporary and flow.writers(result) == [total]
        ):
            continue
        if fused := next(_fusions(flow, product, total, target), None):
            changes |= {product: [], total: fused}
    flow.rewrite(changes)


def _fuse_relu(flow: _Flow, target: Target) -> None:
    """A sum or difference of rows' values and its relu become one instruction, as each would wait for the last."""
    changes: dict[Step, list[Step]] = {}
    for first, relu in (pair for stage in flow.stages for pair in pairwise(stage)):
        if (
            relu.op != "relu"
            or relu.result.level != Level.ROW
            or flow.only_for(relu, relu.operands[0]) is not first
        ):
            continue
        if fused := _find(target, f"{first.op}_relu", first.instruction.operands, relu.result):
            changes |= {first: [], relu: [Step(fused, relu.result, first.operands, relu.guard, relu.origin)]}
    flow.rewrite(changes)


class _Use(NamedTuple):
    step: Step
    operand: Operand
    letter: str


def _uses(step: Step) -> list[_Use]:
    return [_Use(step, *each) for each in zip(step.operands, step.instruction.operands, strict=True)]


def _fusions(flow: _Flow, product: Step, total: Step, target: Target) -> Iterator[list[Step]]:
    a, b = _uses(product)
    addend = next(use for use in _uses(total) if use.operand is not product.result)
    orders = [("mul_add", a, (b, addend)), ("mul_add", b, (a, addend)), ("add_product", addend, (a, b))]
    for op, old, others in orders:
        letters = "t" + "".join(use.letter for use in others)
        instruction = _find(target, op, letters, total.result) or _find(
            target, op, letters.replace("s", "b"), total.result
        )
        if instruction and old.letter == "t" and flow.only_for(old.step, old.operand):
            # The copy falls away, as its source dies there.
            operands = (total.result, *(use.operand for use in others))
            yield [
                Step(target.ways("copy", FLOAT)[0], total.result, (old.operand,), total.guard, total.origin),
                Step(instruction, total.result, operands, total.guard, total.origin),
            ]
