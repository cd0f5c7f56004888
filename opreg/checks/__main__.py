"""`python -m opreg.checks`: what the build runs for one check of one variant."""

from __future__ import annotations

import argparse
import json
import math
import os
import signal
import sys
from pathlib import Path
from typing import Any

from opreg.files.depfile import format_depfile
from opreg.plan import CHECKS
from opreg.runtime.manifest import Manifest


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m opreg.checks", description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("variant")
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("--output", type=Path, required=True, help="the JSON file for the rows")
    parser.add_argument("--trace", type=Path, help="the file for the timeline of perf's estimates")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=600, help="seconds, for one case")
    parser.add_argument("--case", default="", help="a case's name, or its sizes as rows:7,cols:4096")
    parser.add_argument("--ranks", type=lambda text: [int(n) for n in text.split(",") if n], default=[])
    parser.add_argument("--repeat", default="", help="settings for the command that repeats a case")
    parser.add_argument("--sides", type=json.loads, action="append", default=[], help="a unit for clang")
    parser.add_argument("--twin", help="the manifest of a build for the host model, to grow the cases on")
    parser.add_argument("--no-twin", default="", help="why there is none")
    options = parser.parse_args(arguments)
    manifest = Manifest.load(options.manifest, Path.cwd())
    variant = next((each for each in manifest.variants if each.name == options.variant), None)
    if variant is None:
        parser.error(f"{options.manifest} has no variant {options.variant}")

    # The build runs checks side by side, and this process forks. Both need NumPy without threads.
    os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    from opreg.checks.runner import Runner
    from opreg.checks.subject import Subject

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    subject = Subject(manifest, variant, options.seed)
    twin = Manifest.load(options.twin, Path.cwd()) if options.twin else options.no_twin
    runner = Runner(
        subject,
        options.check,
        options.timeout,
        options.case,
        options.ranks,
        options.repeat,
        sides=options.sides,
        twin=twin,
    )
    rows = runner.run(options.trace)
    options.output.parent.mkdir(parents=True, exist_ok=True)
    options.output.write_text(json.dumps(_strict(rows), allow_nan=False) + "\n", encoding="utf-8")
    depfile = format_depfile(str(options.output), sorted(runner.modules))
    Path(f"{options.output}.d").write_text(depfile, encoding="utf-8", errors="surrogateescape")
    return int(any(row["status"] == "failed" for row in rows))


def _strict(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: _strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


if __name__ == "__main__":
    sys.exit(main())
