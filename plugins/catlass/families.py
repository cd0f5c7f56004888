"""Which of CATLASS's kernels compute an operator, and which of them a profile gets."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from opreg.errors import UnsupportedError, UserError, suggest
from opreg.hardware import Soc
from opreg.model import Operator

from .profiles import CatlassKeys, ProfileKeys
from .records import Kernel, Policy, catalogue, kernels_of

if TYPE_CHECKING:
    from opreg.backend import Node

_COMMUTATIVE: dict[type, str] = {ast.Add: "add", ast.Mult: "mul"}


class Family(NamedTuple):
    """A kernel, and the one of its formulas that the operator is."""

    kernel: Kernel
    formula: str
    names: Mapping[str, str]  # the operator's own name for each operand of that formula


def keys_of(operator: Operator) -> CatlassKeys:
    assert isinstance(operator.parsed, CatlassKeys)
    return operator.parsed


def families_of(operator: Operator) -> list[Family]:
    """In order of preference. Raises UserError if there is none."""
    keys, kernels = keys_of(operator), kernels_of(str(operator.kind))
    found = [
        Family(kernel, formula, names)
        for kernel in kernels
        for formula in kernel.formulas
        if (names := _operands(formula, operator)) is not None
    ]
    if found:
        return found
    locate = operator.document.locate
    if not keys.formula:
        raise UserError(f"CATLASS has no {operator.kind} with a bias", locate("bias"), "remove it")
    formulas = dict.fromkeys(formula for kernel in kernels for formula in kernel.formulas)
    lines = ["it has these, with any names for the operands:"]
    for formula in formulas:
        read = {node.id for node in ast.walk(ast.parse(formula)) if isinstance(node, ast.Name)}
        operands = [f"{name}: {form}" for name, form in catalogue().operands.items() if name in read]
        lines.append(f"  c = {formula}" + (f"  ({', '.join(operands)})" if operands else ""))
    lines.append("`backend: ascendc` takes any elementwise formula")
    raise UserError("CATLASS has no epilogue for this formula", locate("formula"), "\n".join(lines))


def choose(operator: Operator, name: str, soc: Soc) -> tuple[Family, Policy]:
    """The first family and policy that are what a profile names, and that take every key which it sets.

    Raises UserError if none is what it names, and UnsupportedError if none of those is for the SoC.
    """
    profile = keys_of(operator).profiles[name]
    named = _named(operator, name)
    tag = soc.architecture.name
    usable = [
        (family, policy)
        for family, policy in named
        if tag in policy.architectures and (not profile.dispatch or tag in profile.dispatch.architectures)
    ]
    if not usable:
        what = profile.family or (
            profile.dispatch.policy.name if profile.dispatch else named[0][0].kernel.name
        )
        raise UnsupportedError(f"{what} is not for {soc.name} ({tag})")
    # A policy that lets the profile set a value comes before one that only has the same value.
    settable = [each for each in usable if profile.parameters.keys() <= each[1].parameters.keys()]
    return next((each for each in (*settable, *usable) if _takes_keys(profile, *each)), usable[0])


def _takes_keys(profile: ProfileKeys, family: Family, policy: Policy) -> bool:
    return profile.options.keys() <= family.kernel.options.keys() and all(
        key in policy.parameters or policy.fixed.get(key) == value
        for key, value in profile.parameters.items()
    )


def _named(operator: Operator, name: str) -> list[tuple[Family, Policy]]:
    profile, locate = keys_of(operator).profiles[name], operator.document.locate
    families = families_of(operator)
    if profile.family:
        known = [family.kernel.name for family in families]
        if profile.family not in known:
            message = (
                f"{profile.family} does not compute this operator"
                if profile.family in catalogue().kernels
                else f'unknown family "{profile.family}"'
            )
            remedy = suggest(profile.family, known, always_list=True)
            raise UserError(message, locate("profiles", name, "family"), remedy)
        families = [family for family in families if family.kernel.name == profile.family]
    pairs = [(family, family.kernel.policy(each)) for family in families for each in family.kernel.policies]
    if not profile.dispatch:
        return pairs
    wanted = profile.dispatch.policy.name
    if named := [(family, policy) for family, policy in pairs if policy.name == wanted]:
        return named
    remedy = f"remove `dispatch`, or use {' or '.join(dict.fromkeys(policy.name for _, policy in pairs))}"
    message = f"{wanted} is not a policy of {profile.family or 'any family that computes this operator'}"
    raise UserError(message, locate("profiles", name, "dispatch"), remedy)


def _operands(formula: str, operator: Operator) -> dict[str, str] | None:
    """The operator's names for the operands of a kernel's formula, if it computes just that."""
    keys = keys_of(operator)
    if not keys.formula:
        return {} if formula == ("product + bias" if keys.bias else "product") else None
    if [str(tensor.shape) for tensor in operator.outputs] != ["[m, n]"]:
        return None
    forms = {tensor.name: str(tensor.shape) for tensor in operator.inputs if not tensor.optional}
    forms |= {attr.name: attr.type for attr in operator.attrs}
    names = _match(ast.parse(formula, mode="eval").body, keys.formula.syntax.outputs["c"], forms)
    read = {"a", "b", "group_list", *(names or {}).values()}
    return names if all(tensor.name in read for tensor in operator.inputs) else None


def _match(pattern: ast.expr, node: Node, forms: Mapping[str, str]) -> dict[str, str] | None:
    """The terms of a sum or of a product may come in any order."""
    match pattern:
        case ast.Name(id=role) if node.op in ("input", "name"):
            if role == "product":
                return {} if node.value == role else None
            return {role: node.value} if forms.get(node.value) == catalogue().operands[role] else None
        case ast.Call(func=ast.Name(id=function), args=[argument]) if node.op == function:
            return _match(argument, node.args[0], forms)
        case ast.BinOp(op=operation) if node.op == _COMMUTATIVE[type(operation)]:
            wanted = _pattern_terms(pattern, type(operation))
            terms = list(itertools.islice(_terms(node), len(wanted) + 1))
            for order in itertools.permutations(terms) if len(terms) == len(wanted) else ():
                parts = [_match(each, term, forms) for each, term in zip(wanted, order, strict=True)]
                if None not in parts:
                    return {role: name for part in parts if part for role, name in part.items()}
    return None


def _pattern_terms(pattern: ast.expr, operation: type) -> list[ast.expr]:
    if isinstance(pattern, ast.BinOp) and isinstance(pattern.op, operation):
        return [*_pattern_terms(pattern.left, operation), *_pattern_terms(pattern.right, operation)]
    return [pattern]


def _terms(root: Node) -> Iterator[Node]:
    """Lazily, since a short formula can square a value many times over."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.op == root.op:
            pending += node.args
        else:
            yield node
