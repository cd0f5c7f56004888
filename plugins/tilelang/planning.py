"""What the hooks answer. Only checks import the interpreter, and NumPy with it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from opreg.backend import HARNESS
from opreg.document import Document
from opreg.errors import Problem, UserError, suggest
from opreg.hookspecs import Context
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Harness, Step, Unit

from . import device, handwritten
from .dialect import platform
from .generate import mainline, make_script, matmul as generated_matmul
from .generate.script import TEMPLATES, option, script_name


def _is_handwritten(operator: Operator, variant: Variant) -> bool:
    return option(operator, variant, "kernel") is not None


def defaults(document: Document) -> Defaults | None:
    data = document.data
    if data.get("kind", "matmul") != "matmul":
        raise UserError(
            f'unknown kind "{data["kind"]}"', document.locate("kind"), suggest(data["kind"], ["matmul"])
        )
    if "kind" in data:
        return generated_matmul.defaults(document)
    if not any(
        key in keys for key in ("formula", "kernel") for keys in (data, *data.get("profiles", {}).values())
    ):
        remedy = "add one of them, such as `formula: y = x + 1`"
        raise UserError("the operator has no formula, kernel or kind", document.locate(), remedy)
    return None


def validate(operator: Operator, context: Context) -> Iterator[Problem]:
    document = operator.document
    misplaced = {"ranks": "TileLang operators run on one device"}
    if not operator.kind:
        misplaced |= dict.fromkeys(("transpose_a", "transpose_b", "bias"), "it belongs to `kind: matmul`")
    for key, remedy in misplaced.items():
        if key in document.data:
            yield Problem(f'"{key}" has no meaning here', document.locate(key, key=True), remedy)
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
    if script and platform(context.soc) == "A5":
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
    harness = HARNESS if operator.kind else Harness()
    if operator.kind and operator.formula is not None:
        harness = replace(harness, reference=f"{__package__}.reference:fused")
    if context.toolchain.target != "host":
        return harness
    return replace(harness, launcher=f"{__package__}.launcher:InterpreterLauncher")
