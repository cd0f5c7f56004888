"""An operator's twin: its build for the host model, on which the cases of a device run are grown."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from opreg.checks.declared import is_watched
from opreg.errors import UserError
from opreg.model import Variant
from opreg.plan import Check, Plan
from opreg.runtime.manifest import Manifest


def with_twin(plan: Plan, root: Path, plan_for_host: Callable[[Sequence[Variant]], Plan]) -> Plan:
    """The plan of a device build, with a twin if the cases of any variant grow."""
    manifest = Manifest.loads(plan.files[plan.manifest], root)
    watched = [variant for variant in plan.variants if is_watched(manifest, variant)]
    if not watched:
        return plan
    names = {variant.name for variant in watched}
    try:
        twin = plan_for_host(watched)
        reasons = dict(twin.skipped)
    except UserError as error:
        twin, reasons = None, dict.fromkeys(names, error.problems[0].message)
    if twin and Manifest.loads(twin.files[twin.manifest], root).harness.skip:
        return plan  # nothing of it runs on the host, so it has no loops of its own to follow

    def told(check: Check) -> Check:
        if check.kind != "precision" or check.variant not in names:
            return check
        if twin is None or check.variant in reasons:
            return replace(check, argv=(*check.argv, f"--no-twin={reasons[check.variant]}"))
        built = [path for step in twin.steps for path in step.outputs]
        return replace(check, argv=(*check.argv, "--twin", twin.manifest), inputs=(*check.inputs, *built))

    return replace(plan, twin=twin, checks=tuple(map(told, plan.checks)))
