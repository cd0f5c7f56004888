"""What is shipped: the chosen operators, built and checked for each SoC."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opreg import results
from opreg.errors import UserError
from opreg.plan import Plan
from opreg.planning.project import Project, RunBuild
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings


class Build(NamedTuple):
    """One operator for one SoC, with its checks' rows and the reason for each variant that it lacks."""

    manifest: Manifest
    rows: Sequence[results.Row]
    skipped: dict[str, str]
    compiler: str
    warnings: Sequence[str] = ()  # of planning


def checked_builds(
    settings: Settings, run_build: RunBuild, options: Sequence[str], product: str
) -> list[Build]:
    """Raises UserError unless every variant has built and none has failed. `product` is a word for its messages."""
    socs = list(dict.fromkeys(filter(None, re.split(r"[,\s，]+", settings.soc)))) or [""]
    builds: list[Build] = []
    rows: list[results.Row] = []
    for soc in socs:
        own = settings._replace(soc=soc, case="", prefix="")
        plans = _packable(own, product)
        if not plans:
            continue
        checked = _check(own, run_build, options, product)
        rows += checked
        for plan in plans:
            manifest = Manifest.load(plan.manifest, settings.root)
            link = next(step for step in plan.steps if manifest.library in step.outputs)
            warnings = [problem.text for problem in plan.warnings]
            builds.append(Build(manifest, checked, dict(plan.skipped), Path(link.argv[0]).name, warnings))
    results.write_results(settings.root, rows, settings.build_dir)
    if not builds:
        raise UserError(
            f"there is no operator to put into {_with_article(product)}", remedy="choose others with op="
        )
    return builds


def _with_article(product: str) -> str:
    return f"an {product}" if product[0] in "aeiou" else f"a {product}"


def _packable(settings: Settings, product: str) -> list[Plan]:
    """Says why each other operator is left out. Raises UserError if `op=` has named one of those."""
    plans = []
    for plan in Project(settings).plans(backward=True):
        name = plan.operator.name
        if not (obstacle := _obstacle(Manifest.loads(plan.files[plan.manifest], settings.root))):
            plans.append(plan)
        elif name in settings.op or settings.strict:
            raise UserError(f"{name} cannot go into {_with_article(product)}", remedy=obstacle)
        else:
            print(f"opreg: the {product} leaves out {name}: {obstacle}", file=sys.stderr)
    return plans


def _check(
    settings: Settings, run_build: RunBuild, options: Sequence[str], product: str
) -> list[results.Row]:
    """Build and check in a run of its own, as one run of scons serves one SoC."""
    file = settings.root / settings.result_files[0]
    file.unlink(missing_ok=True)
    sys.stdout.flush()
    status, _ = run_build(settings, "precision", *options, capture=False)
    rows: list[results.Row] = json.loads(file.read_bytes())["results"] if file.exists() else []
    if status:
        failed = ", ".join(dict.fromkeys(row["variant"] for row in rows if row["status"] == "failed"))
        raise UserError(
            f"there is no {product}, since {failed or 'the build'} failed", remedy="the cause is above"
        )
    return rows


def _obstacle(manifest: Manifest) -> str | None:
    if not manifest.variants:
        return f"none of its variants can be built for {manifest.soc.name}"
    # The caller's own processes and their group can stand in for a launcher that only starts ranks.
    needs_launcher = manifest.harness.launcher and not manifest.harness.options.get("only_starts_ranks")
    if manifest.library is None or needs_launcher:
        return f"for target={manifest.target} it runs through its backend, not from a library alone"
    return None
