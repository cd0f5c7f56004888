"""`python -m opreg_plugins.apace`: the steps of one check, each alone, on files. None of them builds."""

from __future__ import annotations

import argparse
import contextlib
import sys
from pathlib import Path

from opreg.backend import (
    Case,
    LaunchError,
    Manifest,
    Project,
    Refused,
    Selection,
    Subject,
    Trial,
    UnavailableError,
    guarded,
    make_call,
    one_operator,
    open_launcher,
    run_command,
    store,
)
from opreg.errors import UserError
from opreg.settings import Settings

from .files import GOLDEN, RESULT, Files

SUMMARY = "write one case's data, run the last build on it, or verify the results"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("step", choices=("data", "run", "verify"))
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.epilog = (
        "case=, dtype= and ranks= choose the case. By default it is the first variant's smoke case."
    )


def run(options: argparse.Namespace, settings: Settings) -> int:
    settings = one_operator(settings, options.name)
    subject, case = _choose(settings)
    files, variant = Files(options.folder, case, subject.variant), subject.variant
    about = f"{variant.name}, case {case.name}"
    if options.step == "data":
        trial = Trial(subject, case)
        files.write_inputs(trial.inputs)
        files.write(GOLDEN, store(trial.reference.values["c"], variant.dtypes["c"]))
        print(f"{about}: wrote the inputs and the golden to {options.folder}")
        return 0
    trial = Trial(subject, case, files.read_inputs())
    if options.step == "verify":
        row = trial.judge({"c": files.read(RESULT, "c")}, trial.fresh_outputs())
        print(f"{about}: {row['status']}\n{row.get('message', '')}".strip())
        return int(row["status"] != "passed")
    outputs = trial.fresh_outputs()
    try:
        with contextlib.closing(open_launcher(_built(settings, variant.name))) as launcher:
            launcher.run(make_call(case, variant), trial.inputs, outputs)
    except (LaunchError, UnavailableError) as error:
        print(f"opreg: {about} failed: {error}", file=sys.stderr)
        return 1
    files.write(RESULT, outputs["c"])
    print(f"{about}: ran with evidence {launcher.evidence()}, and wrote the results to {options.folder}")
    return 0


def _choose(settings: Settings) -> tuple[Subject, Case]:
    """The first case of the first variant that has one."""
    (plan,) = Project(settings).plans()
    if plan.operator.backend != "apace":
        raise UserError(f"{plan.operator.name} is no apace operator", remedy="`opreg run` takes any operator")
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
            if variant in manifest.facts and (settings.root / str(manifest.library)).is_file():
                return manifest
    raise UserError(f"{variant} has not been built", remedy=f"run scons build op={settings.op[0]}")


if __name__ == "__main__":
    sys.exit(guarded(lambda: run_command(sys.modules[__name__], f"python -m {__package__}", sys.argv[1:])))
