"""What the hooks answer. Only checks import the interpreter, and NumPy with it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from opreg.backend import Formula, formula_defaults, matmul_harness
from opreg.document import Document
from opreg.errors import Problem, UserError, suggest
from opreg.hookspecs import Context
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Harness, Step, Unit

from . import device, handwritten
from .dialect import platform
from .generate import mainline, make_script, matmul as generated_matmul
from .generate.formula import FormulaScript
from .generate.product import conditions
from .generate.script import TEMPLATES, script_name
from .keys import keys_of, options_of, read_keys


def _is_handwritten(operator: Operator, variant: Variant) -> bool:
    return bool(options_of(operator, variant).kernels)


def defaults(document: Document) -> Defaults:
    """What the file implies, with its `Keys` as `parsed`. Raises UserError."""
    kind = document.data.get("kind")
    if kind == "matmul":
        implied = generated_matmul.defaults(document)
    elif kind is not None:
        raise UserError(f'unknown kind "{kind}"', document.locate("kind"), suggest(kind, ["matmul"]))
    elif "formula" in document.data:
        implied = formula_defaults(document)
        if more := list(conditions(cast("Formula", implied.parsed))):
            implied = replace(
                implied, keys={**implied.keys, "require": [*implied.keys.get("require", ()), *more]}
            )
    else:
        implied = Defaults()
    keys = read_keys(document, cast("Formula | None", implied.parsed))
    if not (kind or keys.formula or any(options.kernels for options in keys.profiles.values())):
        remedy = "add one of them, such as `formula: y = x + 1`"
        raise UserError("the operator has no formula, kernel or kind", document.locate(), remedy)
    return replace(implied, parsed=keys)


def validate(operator: Operator, context: Context) -> Iterator[Problem]:
    misplaced = {"ranks": "TileLang operators run on one device"} if operator.ranks else {}
    if not operator.kind:
        misplaced |= dict.fromkeys(keys_of(operator).matmul_flags, "it belongs to `kind: matmul`")
    for key, remedy in misplaced.items():
        yield Problem(f'"{key}" has no meaning here', operator.document.locate(key, key=True), remedy)
    for variant in (each for each in operator.variants if each.allows(context.soc)):
        try:
            if _is_handwritten(operator, variant):
                yield from handwritten.unused_keys(operator, variant)
                handwritten.describe(operator, variant, context.root)
            else:
                make_script(operator, variant, context.soc)
        except UserError as error:
            yield from error.problems


def _build(operator: Operator, variant: Variant, context: Context) -> tuple[list[Unit], list[Step]]:
    units, steps, script = [], [], None
    if _is_handwritten(operator, variant):
        facts = handwritten.describe(operator, variant, context.root)
        units.append(Unit(f"{variant.name}/kernel.json", device.DATA, {"data": facts}, facts=facts))
    else:
        script = make_script(operator, variant, context.soc)
        name = script_name(operator, variant)
        units.append(Unit(name, TEMPLATES / script.template, script.context, facts=script.facts))
    if context.toolchain.target != "host":
        build = device.DeviceBuild(operator, variant, script, context)
        return [*units, *build.units()], list(build.steps())
    if isinstance(script, FormulaScript | generated_matmul.MatmulScript) and platform(context.soc) == "A5":
        own, name = mainline.context(script), script_name(operator, variant, "mainline")
        request, step = device.mainline(
            script, dict(zip(own["block_names"], own["blocks"][0], strict=True)), context
        )
        facts = {"mainline": name if step else f"{name}, not lowered: install the `tilelang` extra"}
        template = TEMPLATES / "mainline" / script.template
        units += [Unit(name, template, own, facts=facts, template_dirs=(TEMPLATES,)), request]
        steps += [step] if step else []
    return units, steps


def units(operator: Operator, variant: Variant, context: Context) -> Iterable[Unit]:
    return _build(operator, variant, context)[0]


def steps(operator: Operator, variants: Sequence[Variant], context: Context) -> Iterable[Step]:
    if context.toolchain.target == "host" and platform(context.soc) != "A5":
        return ()
    return [step for variant in variants for step in _build(operator, variant, context)[1]]


def tilings(operator: Operator, context: Context) -> list[dict[str, Any]]:
    """Each generated profile with every block that fits its first dtype. The largest come first."""
    firsts = {each.profile.name: each for each in reversed(operator.variants) if each.allows(context.soc)}
    found: list[dict[str, Any]] = [
        {**variant.profile.options, "block": list(block)}
        for variant in firsts.values()
        if not _is_handwritten(operator, variant)
        for block in make_script(operator, variant, context.soc).legal_blocks()
    ]
    return sorted(found, key=lambda keys: (math.prod(keys["block"][:2]), keys["block"][-1]), reverse=True)


def checks(operator: Operator, context: Context) -> Harness:
    harness = matmul_harness(operator) if operator.kind else Harness()
    if context.toolchain.target != "host":
        return harness
    return replace(harness, launcher=f"{__package__}.launcher:InterpreterLauncher")
