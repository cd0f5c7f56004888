"""A backend's own command, which runs the steps of one check, each alone, on files."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from opreg.checks.case import Case
from opreg.checks.case_files import CaseFiles, Layout
from opreg.checks.case_selection import Refused, Selection
from opreg.checks.subject import Subject
from opreg.checks.trial import Trial, make_call
from opreg.cli import guarded
from opreg.cli.parser import CommandParser
from opreg.errors import UserError
from opreg.planning.project import Project, one_operator
from opreg.planning.settings import project_settings
from opreg.runtime.errors import LaunchError, UnavailableError
from opreg.runtime.launcher import open_launcher
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings, project_root
from opreg.values.arrays import store


def run_check_steps(program: str, backend: str, layout: Layout, words: Sequence[str]) -> int:
    """The whole of the command `PROGRAM data|run|verify NAME FOLDER [key=value...]`. Returns its exit status.

    For one case of an operator of `backend`, `data` writes the inputs and the golden as raw arrays, `run` runs the last
    build on those inputs and writes the results, and `verify` judges them. None of them builds.

    `layout(role, tensor, rank)` gives a file's path inside FOLDER. The role is "input", "golden" or "result".
    """
    parser = CommandParser(
        program,
        description="write one case's data, run the last build on it, or verify the results",
        epilog="case=, dtype= and ranks= choose the case. By default it is the first variant's smoke case.",
    )
    parser.add_argument("step", choices=("data", "run", "verify"))
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    options = parser.parse_args(words)

    def work() -> int:
        settings = one_operator(project_settings(project_root(), options.settings, os.environ), options.name)
        return _run_step(options.step, options.folder, layout, backend, settings)

    return guarded(work)


def _run_step(step: str, folder: Path, layout: Layout, backend: str, settings: Settings) -> int:
    subject, case = _choose(settings, backend)
    files, variant = CaseFiles(folder, layout, subject, case), subject.variant
    about = f"{variant.name}, case {case.name}"
    if step == "data":
        trial = Trial(subject, case)
        files.write("input", trial.inputs)
        if not trial.reference.exists:
            print(f"{about}: wrote the inputs to {folder}; there is no reference to make a golden")
            return 0
        exact = trial.reference.values
        files.write("golden", {name: store(exact[name], variant.dtypes[name]) for name in exact})
        print(f"{about}: wrote the inputs and the golden to {folder}")
        return 0
    names = [tensor.name for tensor in subject.operator.inputs]
    trial = Trial(subject, case, dict.fromkeys(names) | files.read("input", names))
    outputs = trial.fresh_outputs()
    if step == "verify":
        markers = {name: array for name, array in outputs.items() if name not in names}
        row = trial.judge(files.read("result", outputs), markers)
        print(f"{about}: {row['status']}\n{row.get('message', '')}".strip())
        return int(row["status"] != "passed")
    try:
        with contextlib.closing(open_launcher(_built(settings, variant.name))) as launcher:
            launcher.run(make_call(case, variant), trial.inputs, outputs)
    except (LaunchError, UnavailableError) as error:
        print(f"opreg: {about} failed: {error}", file=sys.stderr)
        return 1
    files.write("result", outputs)
    print(f"{about}: ran with evidence {launcher.evidence()}, and wrote the results to {folder}")
    return 0


def _choose(settings: Settings, backend: str) -> tuple[Subject, Case]:
    """The first case of the first variant that has one."""
    (plan,) = Project(settings).plans()
    if plan.operator.backend != backend:
        raise UserError(
            f"{plan.operator.name} is no {backend} operator", remedy="`opreg run` takes any operator"
        )
    manifest = Manifest.loads(plan.files[plan.manifest], settings.root)
    counts = [int(word) for word in settings.ranks if word.isdecimal()]
    reasons = list(plan.skipped.values())
    for variant in manifest.variants:
        subject = Subject(manifest, variant, settings.seed)
        first = Selection(subject, lambda *_: None, counts).cases("smoke", settings.case)[0]
        if not isinstance(first, Refused):
            return subject, first
        reasons.append(first.reason)
    raise UserError(f"{plan.operator.name} has nothing to run", remedy=reasons[0])


def _built(settings: Settings, variant: str) -> Manifest:
    """The whole operator's last build, or else that of the variants that the filters select."""
    for each in (settings._replace(dtype=(), profile=()), settings):
        (plan,) = Project(each).plans()
        if (settings.root / plan.manifest).is_file():
            manifest = Manifest.load(plan.manifest, settings.root)
            linked = manifest.library is None or (settings.root / manifest.library).is_file()
            if variant in manifest.facts and linked:
                return manifest
    raise UserError(f"{variant} has not been built", remedy=f"run scons build op={settings.op[0]}")
