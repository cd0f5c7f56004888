"""Move a proposed case to the nearest one that `require`, `when` and the variant's own limits admit."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from opreg.checks.case import Case, Spec, count_names, open_axes, resolve
from opreg.checks.subject import Subject
from opreg.errors import UserError
from opreg.expressions import Expression
from opreg.model import Operator

_MAX_MOVES = 8
_MAX_TRIES = 400
_USUAL_MULTIPLES = (8, 16, 32, 64, 128, 256, 512)


def size_keys(operator: Operator) -> list[str]:
    """The keys of a case that hold one extent."""
    counts = count_names(operator)
    dimensions = [name for name in operator.dimensions if name not in counts]
    return [*dimensions, *(name for name in open_axes(operator) if name != "shape")]


def thresholds(condition: Expression, values: Spec) -> list[int]:
    """The numbers that a condition compares with or divides by: its literals, and its operands' values."""
    found = [int(word) for word in re.findall(r"\b\d+\b", condition.text)]
    for node in ast.walk(ast.parse(condition.text, mode="eval")):
        if isinstance(node, ast.Compare | ast.BinOp):
            operands = [node.left, *node.comparators] if isinstance(node, ast.Compare) else [node.right]
            found += [Expression.parse(ast.unparse(each)).evaluate(values) for each in operands]
    return [int(number) for number in dict.fromkeys(found) if isinstance(number, int) and number > 0]


class Fitter:
    """Searches greedily, changing one extent at a time. `refusal` gives the variant's own objection.

    `keys` are the extents that may change, by default all.
    """

    def __init__(
        self,
        subject: Subject,
        refusal: Callable[[Case], str | None],
        when: Expression | None,
        keys: Sequence[str] = (),
    ) -> None:
        operator = subject.operator
        self.subject = subject
        self.refusal = refusal
        self.keys = keys or size_keys(operator)
        self.unconditional = replace(operator, require=())
        self.conditions = [part for each in (*operator.require, when) if each for part in _conjuncts(each)]
        self.conditions += _drawable(operator)
        self.objection = ""  # to the last proposal that could not be fitted

    def fit(self, spec: Spec) -> Spec | None:
        tries = 0
        for _ in range(_MAX_MOVES):
            case, unmet = self._judge(spec)
            if case is None:
                return None
            if not unmet:
                return self._fit_limits(spec, case)
            self.objection = f"no shape was found for which {unmet[0]}"
            for moved in self._moves(spec, case, unmet[0]):
                tries += 1
                other, left = self._judge(moved)
                if other and len(left) < len(unmet):
                    spec = moved
                    break
                if tries > _MAX_TRIES:
                    return None
            else:
                return None
        return None

    def _judge(self, spec: Spec) -> tuple[Case | None, list[Expression]]:
        try:
            case = resolve(self.unconditional, self.subject.soc, spec)
        except UserError as error:
            self.objection = error.problems[0].message
            return None, []
        return case, [each for each in self.conditions if not each.evaluate(case.binding.values)]

    def _moves(self, spec: Spec, case: Case, condition: Expression) -> Iterator[Spec]:
        yield from self._other_choices(spec, case, condition)
        keys = [key for key in self.keys if key in spec]
        keys = keys if condition.tensors else [key for key in keys if key in condition.names]
        steps = [n for each in self.conditions for n in thresholds(each, case.binding.values)]
        own = thresholds(condition, case.binding.values)
        moves = []
        for key in keys:
            now = spec[key]
            near = {now + 1, now + 2, now - 1, *(now << shift for shift in range(1, 20))}
            near |= {now >> shift for shift in range(1, 20)}
            for step in {*steps, *(a * b for a in own for b in steps)}:
                near |= {step - 1, step, step + 1, now // step * step, (now // step + 1) * step}
                near |= {(edge // step + up) * step for edge in own for up in (0, 1)}
            moves += [(max(to, now) / max(1, min(to, now)), key, to) for to in near - {now} if to > 0]
        for _, key, to in sorted(moves):
            yield {**spec, key: to}

    def _other_choices(self, spec: Spec, case: Case, condition: Expression) -> Iterator[Spec]:
        """The case with another value of an attr that the condition reads, or without an optional input."""
        for attr in self.unconditional.attrs:
            if attr.name in condition.names:
                literals: list[Any] = [
                    n.value for n in ast.walk(ast.parse(condition.text)) if isinstance(n, ast.Constant)
                ]
                numbers = [n for n in literals if not isinstance(n, str)] + thresholds(
                    condition, case.binding.values
                )
                guesses = (
                    literals if attr.type == "str" else [n + step for n in numbers for step in (0, -1, 1)]
                )
                values = attr.values or ((False, True) if attr.type == "bool" else guesses)
                yield from ({**spec, attr.name: value} for value in values)
        for tensor in self.unconditional.inputs:
            if tensor.optional and tensor.name in condition.tensors:
                yield {**spec, "shapes": {**spec.get("shapes", {}), tensor.name: None}}

    def _fit_limits(self, spec: Spec, case: Case) -> Spec | None:
        """A variant's own limits are C++, so only the usual alignments can be tried against them."""
        objection = self.refusal(case)
        if objection is None:
            return spec
        keys = [key for key in self.keys if key in spec]
        for step in _USUAL_MULTIPLES:
            moved = {**spec, **{key: -(-spec[key] // step) * step for key in keys}}
            other, unmet = self._judge(moved)
            if other and not unmet and self.refusal(other) is None:
                return moved
        self.objection = objection
        return None


def _drawable(operator: Operator) -> Iterator[Expression]:
    """The conditions under which a domain such as [0, rows - 1] holds the values that its tensor needs."""
    for tensor in operator.inputs:
        if tensor.domain and any(end.names for end in tensor.domain):
            low, high = tensor.domain
            count = f"numel({tensor.name})"
            # Where no index may be out of range, none can pad.
            spare = f"{count} - 1" if tensor.unique and operator.document.data.get("check_indices") else "0"
            yield Expression.parse(f"{count} == 0 or ({low}) + {spare} <= ({high})")


def _conjuncts(condition: Expression) -> Sequence[Expression]:
    tree = ast.parse(condition.text, mode="eval").body
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        return [Expression.parse(ast.unparse(each)) for each in tree.values]
    return [condition]
