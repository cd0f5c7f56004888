"""Which rule of a file's tolerances judges an output. The planner imports this, so it needs no NumPy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from opreg.document import KeyPath
from opreg.errors import Problem
from opreg.hardware import DType
from opreg.model import Operator

Rule = Mapping[str, Any]

_RULE_KEYS = ("rtol", "atol", "ulp", "standard", "mismatch")
# The first group that a rule has a key of judges a float.
_FLOAT_GROUPS = (("standard",), ("ulp",), ("rtol", "atol"))


def choose_rule(tolerances: list[Rule | None], dtype: DType, variant: DType) -> Rule:
    """The first of the tolerances that speaks of an output's type, or else of the variant's first type."""
    for tolerance in filter(None, tolerances):
        rule = tolerance.get(dtype.name) or {k: v for k, v in tolerance.items() if k in _RULE_KEYS}
        rule = rule or (tolerance.get(variant.name, {}) if dtype.kind != "float" else {})
        for_integers = "mismatch" in rule and not {"rtol", "ulp", "standard"} & set(rule)
        if rule and not (for_integers and dtype.kind == "float"):
            return rule
    return {}


def unused_tolerances(operator: Operator) -> Iterator[Problem]:
    """A warning for each part of a tolerance that the file writes, and that judges no output of any variant."""
    document = operator.document
    holders: list[KeyPath] = [("tolerance",)]
    holders += [(side, name, "tolerance") for side in ("inputs", "outputs") for name in document.data[side]]
    # Each number is replaced by its path, so that a chosen rule says where it was written.
    paths = {holder: _paths(_lookup(document.data, holder), holder) for holder in holders}
    used: set[KeyPath] = set()
    passed_over: dict[KeyPath, str] = {}
    for output in operator.outputs:
        own = paths["outputs", output.name, "tolerance"] or paths.get(("inputs", output.name, "tolerance"))
        for variant in operator.variants:
            dtype = variant.dtypes[output.name]
            rule = choose_rule([own, paths["tolerance",]], dtype, variant.dtype)
            applied, reason = _applied(rule, dtype)
            used.update(rule[key] for key in applied)
            passed_over |= dict.fromkeys(rule.values(), reason)
    for holder in holders:
        unused = [path for path in _leaves(paths[holder]) if path not in used and document.has(*path)]
        if unused and holder[0] == "inputs" and holder[1] not in operator.in_place:
            message = f'the tolerance of "{holder[1]}" has no effect, as only outputs are judged'
            place = document.locate(*holder, key=True)
            yield Problem(message, place, "move it to an output, or to the top of the file", warning=True)
            continue
        for path in unused:
            reason = passed_over.get(
                path, "no output takes this rule: see the dtypes, and the other tolerances"
            )
            place = document.locate(*path, key=True)
            yield Problem(f'"{path[-1]}" has no effect here', place, f"{reason}; remove it", warning=True)


def _applied(rule: Rule, dtype: DType) -> tuple[list[str], str]:
    """The keys of a rule that judge an output of this type, and why the others do not."""
    if dtype.kind != "float":
        keys = [key for key in ("mismatch", "atol") if key in rule] if "mismatch" in rule else []
        return keys, f"{dtype.name} is compared exactly, or by `mismatch` with `atol`"
    for group in _FLOAT_GROUPS:
        if keys := [key for key in group if key in rule]:
            return keys, f"{dtype.name} is judged by `{'` and `'.join(keys)}` alone"
    return [], ""


def _lookup(data: Any, path: KeyPath) -> Rule:
    for key in path:
        data = data.get(key) or {}
    return dict(data)


def _paths(tolerance: Rule, path: KeyPath) -> dict[str, Any]:
    return {
        key: _paths(value, (*path, key)) if isinstance(value, Mapping) else (*path, key)
        for key, value in tolerance.items()
    }


def _leaves(paths: Rule) -> Iterator[KeyPath]:
    for value in paths.values():
        if isinstance(value, Mapping):
            yield from _leaves(value)
        else:
            yield value
