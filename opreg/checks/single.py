"""`python -m opreg.checks.single MANIFEST VARIANT SEED CASE`: one case, in this process and with no time limit.

It is what a debugger runs. An empty CASE stands for that of smoke.
"""

from __future__ import annotations

import sys
from pathlib import Path

from opreg.checks.case_selection import Refused, Selection
from opreg.checks.subject import Subject
from opreg.checks.trial import Trial, make_call
from opreg.errors import UserError
from opreg.runtime.errors import LaunchError, UnavailableError
from opreg.runtime.launcher import open_launcher
from opreg.runtime.manifest import Manifest


def run_case(file: str, variant: str, seed: int, wanted: str) -> int:
    manifest = Manifest.load(file, Path.cwd())
    subject = Subject(manifest, next(each for each in manifest.variants if each.name == variant), seed)
    try:
        launcher = open_launcher(manifest)
        selection = Selection(subject, lambda case, each: launcher.refusal(make_call(case, each)))
        case, *_ = selection.cases("precision" if wanted else "smoke", wanted)
        if isinstance(case, Refused):
            raise UnavailableError(case.reason)
        print(f"opreg: running {variant} on the case {case.name}", flush=True)
        finding = Trial(subject, case).run(launcher)
    except (UserError, LaunchError, UnavailableError) as error:
        print(error, file=sys.stderr)
        return 1
    print(f"{finding['status']} {finding.get('message', '')}".strip())
    return int(finding["status"] == "failed")


if __name__ == "__main__":
    sys.exit(run_case(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4]))
