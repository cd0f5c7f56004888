"""`scons wheel`: check the chosen operators for each SoC, and pack them as one installable package."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from opreg import results
from opreg.errors import UserError
from opreg.execute.inventory import COMMON, Inventory
from opreg.files import RESULTS, write_atomically
from opreg.outputs.wheel.archive import make_wheel
from opreg.outputs.wheel.contents import Build, package_files
from opreg.outputs.wheel.identity import read_identity
from opreg.plan import Plan
from opreg.planning.project import Project, RunBuild
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings

DIST = "build/dist"


def build_wheel(
    settings: Settings, run_build: RunBuild, goals: Sequence[str], jobs: int | None, keep_going: bool
) -> None:
    """Raises UserError, and leaves no wheel of this version, unless every variant has built and none has failed."""
    identity = read_identity(settings)
    name, version = identity.name, identity.version
    for stale in (settings.root / DIST).glob(f"{name}-{version}-*.whl"):
        stale.unlink()
    options = [*goals, *([f"-j{jobs}"] if jobs else []), *["-k"] * keep_going]
    socs = list(dict.fromkeys(filter(None, re.split(r"[,\s，]+", settings.soc)))) or [""]
    builds: list[Build] = []
    rows: list[results.Row] = []
    for soc in socs:
        own = settings._replace(soc=soc, case="")
        plans = _packable(own)
        if not plans:
            continue
        checked = _check(own, run_build, options)
        rows += checked
        for plan in plans:
            manifest = Manifest.load(plan.manifest, settings.root)
            link = next(step for step in plan.steps if manifest.library in step.outputs)
            warnings = [problem.text for problem in plan.warnings]
            builds.append(Build(manifest, checked, dict(plan.skipped), Path(link.argv[0]).name, warnings))
    results.write_results(settings.root, rows)
    if not builds:
        raise UserError("there is no operator to put into a wheel", remedy="choose others with op=")
    built_for = ", ".join(dict.fromkeys(build.manifest.soc.name for build in builds))
    summary = f"Ascend operators for {built_for} (target {builds[0].manifest.target})"
    files = {
        f"{identity.folder}/{path}": content for path, content in package_files(identity, builds).items()
    }
    file, content = make_wheel(name, version, summary, files)
    Inventory(settings.root).add(COMMON, [f"{DIST}/{file}"])
    write_atomically(settings.root / DIST / file, content)
    print(f"opreg: wrote {DIST}/{file}; `import {identity.package}` gives its operators")


def _packable(settings: Settings) -> list[Plan]:
    """Says why each other operator is left out. Raises UserError if `op=` has named one of those."""
    plans = []
    for plan in Project(settings).plans():
        name = plan.operator.name
        if not (obstacle := _obstacle(Manifest.loads(plan.files[plan.manifest], settings.root))):
            plans.append(plan)
        elif name in settings.op or settings.strict:
            raise UserError(f"{name} cannot go into a wheel", remedy=obstacle)
        else:
            print(f"opreg: the wheel leaves out {name}: {obstacle}", file=sys.stderr)
    return plans


def _check(settings: Settings, run_build: RunBuild, options: Sequence[str]) -> list[results.Row]:
    """Build and check in a run of its own, as one run of scons serves one SoC."""
    file = settings.root / RESULTS[0]
    file.unlink(missing_ok=True)
    sys.stdout.flush()
    status, _ = run_build(settings, "precision", *options, capture=False)
    rows: list[results.Row] = json.loads(file.read_bytes())["results"] if file.exists() else []
    if status:
        failed = ", ".join(dict.fromkeys(row["variant"] for row in rows if row["status"] == "failed"))
        raise UserError(
            f"there is no wheel, since {failed or 'the build'} failed", remedy="the cause is above"
        )
    return rows


def _obstacle(manifest: Manifest) -> str | None:
    if not manifest.variants:
        return f"none of its variants can be built for {manifest.soc.name}"
    if manifest.library is None or manifest.harness.launcher:
        return f"for target={manifest.target} it runs through its backend, not from a library alone"
    return None
