"""`opreg verify`, which each CANN environment of tox runs."""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence

from opreg.errors import UserError, raise_errors
from opreg.hardware import DEFAULT_SOCS
from opreg.model import Operator
from opreg.planning.project import Project
from opreg.planning.selection import matches
from opreg.registry.index import select_names
from opreg.results import Row, write_results
from opreg.scons.child import SCONSTRUCT
from opreg.settings import Settings
from opreg.toolchain.discover import installed, prefixes
from opreg.toolchain.environment import device_nodes
from opreg.toolchain.fixture.layout import VERSIONS
from opreg.toolchain.toolkit import Toolkit
from opreg.toolchain.version import Version

REQUIRE = "REQUIRE_CANN"


def run(options: argparse.Namespace, settings: Settings) -> int:
    if settings.target == "host" or settings.cann:
        given = f"cann={settings.cann}" if settings.cann else "target=host"
        print(f"opreg: {given} is set aside, to verify CANN {options.release}", file=sys.stderr)
    toolkit = _toolkit(options.release, settings)
    target = "npu" if settings.target in ("auto", "host") else settings.target
    settings = settings._replace(target=target, cann=str(toolkit.root))
    rows: list[Row] = []
    status = 0
    for soc, names in _choose(settings, _socs(settings, toolkit)).items():
        for file in settings.result_files:
            (settings.root / file).unlink(missing_ok=True)
        status = _scons(settings._replace(soc=soc, op=tuple(names)), options.aliases or ["test"]) or status
        if (settings.root / settings.result_files[0]).exists():
            rows += json.loads((settings.root / settings.result_files[0]).read_bytes())["results"]
    if not rows:
        return status
    for row in rows:
        row["toolkit"] = toolkit.version.name
        if toolkit.fixture:
            row["fixture"] = True
    write_results(settings.root, rows, settings.build_dir)
    kept = settings.root / f"{settings.build_dir}/verify/{options.release}"
    kept.mkdir(parents=True, exist_ok=True)
    for file in settings.result_files:
        shutil.copy(settings.root / file, kept)
    if toolkit.fixture and not status and not any(row["status"] == "passed" for row in rows):
        raise UserError("every check was skipped, although the fixture needs no device")
    return status


def _toolkit(release: str, settings: Settings) -> Toolkit:
    """Says which it is, in the first line of the output."""
    if not (wanted := Version.parse(release)):
        raise UserError(f'"{release}" is not a CANN release', remedy="write one such as 8.5 or 8.3.RC2")
    toolkit = installed(settings.environ, wanted)
    if toolkit and not toolkit.fixture:
        print(f"CANN {toolkit.version.name}: installed in {toolkit.root}", flush=True)
        return toolkit
    looked = f"looked in {', '.join(map(str, prefixes(settings.environ)))}"
    if settings.environ.get(REQUIRE, "").lower() not in ("", "0", "false", "no", "off"):
        remedy = f"{looked}; `opreg doctor` shows what is there\ninstall it, or unset {REQUIRE}"
        raise UserError(f"CANN {release} is not installed, and {REQUIRE} forbids the fixture", remedy=remedy)
    if wanted.series not in VERSIONS:
        known = ", ".join(name[:3] for name in VERSIONS.values())
        remedy = f"{looked}\nthere are fixtures for {known}"
        raise UserError(f"CANN {release} is not installed, and has no layout fixture", remedy=remedy)
    print(f"CANN {release}: not installed, so using its LAYOUT FIXTURE, on the host model", flush=True)
    from opreg.toolchain.fixture.install import install_fixture

    return install_fixture(settings, wanted.series)


def _socs(settings: Settings, toolkit: Toolkit) -> list[str]:
    """The values of soc= to try for each operator. "" is the device's own."""
    if settings.soc or (device_nodes() and not toolkit.fixture and settings.target == "npu"):
        return [settings.soc]
    return [soc.name for soc in DEFAULT_SOCS if soc.arch in toolkit.release.archs]


def _choose(settings: Settings, socs: Sequence[str]) -> dict[str, list[str]]:
    """The operators to build, by SoC. Raises UserError if there is none."""
    everything = bool(settings.op or settings.backend)
    projects = {soc: Project(settings._replace(soc=soc, op=())) for soc in socs}
    chosen: dict[str, list[str]] = {}
    covered: set[str] = set()
    reasons: dict[str, str] = {}
    for operator in sorted(_operators(settings), key=lambda each: len(each.variants)):
        subject = operator.name if everything else operator.backend
        for soc, project in projects.items():
            if subject in covered:
                break
            (planned,) = project.plan_each([operator.name])
            raise_errors(planned.errors)
            if planned.plan and planned.plan.variants:
                chosen.setdefault(soc, []).append(operator.name)
                covered.add(subject)
            elif planned.plan:
                reasons.setdefault(subject, next(iter(planned.plan.skipped.values())))
    skips = {subject: reason for subject, reason in reasons.items() if subject not in covered}
    lines = [f"{subject} is not built: {reason}" for subject, reason in skips.items()]
    if not chosen or skips.keys() & set(settings.op):
        remedy = "\n".join(lines) or "the filters match no variant; `opreg list` shows them"
        raise UserError("this release cannot build what was asked for", remedy=remedy)
    for line in lines:
        print(line, flush=True)
    return chosen


def _operators(settings: Settings) -> Iterator[Operator]:
    registry = Project(settings).registry
    for name in select_names(settings.root, settings.op):
        operator, _ = registry.read(name)
        if not settings.backend or matches("backend", settings.backend, [operator.backend]):
            yield operator


def _scons(settings: Settings, aliases: Sequence[str]) -> int:
    script = [] if (settings.root / "SConstruct").exists() else ["-f", str(SCONSTRUCT)]
    argv = [sys.executable, "-m", "SCons", "-Q", "-k", *script, *aliases, *settings.arguments()]
    return subprocess.run(argv, cwd=settings.root, env=settings.environ, check=False).returncode
