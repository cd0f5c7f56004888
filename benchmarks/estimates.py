"""What an estimate and a dry run cost on the host: python benchmarks/estimates.py

Each figure is CPU time over all threads for one call, without the copies to and from the device, and the least of
several runs. The peer is a plain run of the same library.
"""

from __future__ import annotations

import contextlib
import resource
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import opreg
from opreg.checks.case import resolve
from opreg.checks.dry_run import blank_arrays
from opreg.checks.estimate import estimating
from opreg.checks.trial import make_call
from opreg.runtime.launcher import AclLauncher

RUNS = 3
OPERATORS = {
    "add": "backend: ascendc\nformula: y = a + b\ndtypes: [float16]\n",
    "product": "backend: ascendc\nkind: matmul\ndtypes: [float16]\n",
}


def seconds(launcher: AclLauncher, sizes: Mapping[str, int], *, estimate: bool, dry: bool = False) -> float:
    manifest = launcher.manifest
    variant = manifest.variants[0]
    case = resolve(manifest.operator, manifest.soc, sizes)
    arrays = blank_arrays(case, variant)
    call = make_call(case, variant, checked=False)
    times = []
    with (
        launcher.acl.dry_run() if dry else contextlib.nullcontext(),
        launcher.staged(call, arrays, {}) as launch,
    ):
        for _ in range(RUNS):
            start = time.process_time()
            with estimating(launcher, 1) if estimate else contextlib.nullcontext():
                launch()
                launcher.synchronize()
            times.append(time.process_time() - start)
    return min(times)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def cubed(side: int) -> dict[str, int]:
    return dict.fromkeys("mnk", side)


def main(folder: Path) -> None:
    (folder / "registry").mkdir()
    for name, text in OPERATORS.items():
        (folder / f"registry/{name}.yaml").write_text(text)
    add, product = (
        AclLauncher(opreg.load(name, project=folder, target="host").manifest) for name in OPERATORS
    )

    # These come first, since the peak never falls.
    for power in (25, 28, 31):
        taken = seconds(add, {"n": 2**power}, estimate=True, dry=True)
        print(f"dry run of an add of 2^{power}: {taken:.2f} s, peak memory {peak_megabytes():.0f} MB")
    dry = seconds(product, cubed(8192), estimate=True, dry=True)
    print(f"dry run of 8,192 cubed: {dry:.2f} s, peak memory {peak_megabytes():.0f} MB")

    for name, launcher, sizes in (("add of 2^25", add, {"n": 2**25}), ("2,048 cubed", product, cubed(2048))):
        plain, estimated = (seconds(launcher, sizes, estimate=each) for each in (False, True))
        print(
            f"{name}: plain {plain:.2f} s, with an estimate {estimated:.2f} s, ratio {estimated / plain:.2f}"
        )
    print(f"the dry run of 8,192 cubed takes {dry / plain:.2f} of a plain run of 2,048 cubed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
