"""How many one-line slips in hand-written kernels `scons test` finds: python benchmarks/mutants.py [--sample N]

Each mutant changes one line of a starter or of a shipped kernel. One that passes is run again on further shapes and
other data. If it fails there, plain `scons test` has missed it. If not, it is listed for a reader to judge, since
many such changes are harmless. The exit status is 1 if under 97% of those known to be wrong were found.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

REPOSITORY = Path(__file__).parents[1]
GOAL = 0.97
DRAWN = 20  # shapes of the second run
FOUND, MISSED, SURVIVED, UNBUILT = "found", "MISSED", "survived", "not built"

# A pattern and what takes its place, by the kind of slip.
SLIPS = {
    "bound": [
        (r" < ", " <= "),
        (r" > ", " >= "),
        (r" >= ", " > "),
        (r"(?<= < )([a-z][\w.]*)(?=[;:])", r"\1 - 1"),
        (r"(?<=; )(\w+) \+= [^;]+(?=\) \{)", r"\1 += 1 << 30"),
        (r"\bceildiv\b", "floordiv"),
    ],
    "offset": [
        (r"(?<=\w)\[([a-z][\w *.+]*)\]", r"[\1 + 1]"),
        (r"(?<=\w)\[([a-z][\w *.+]*)\]", "[0]"),
        (r"GetBlockIdx\(\)", "0"),
        (r"GetBlockNum\(\)", "(GetBlockNum() + 1)"),
    ],
    "operator": [
        (r" \+ ", " - "),
        (r" - ", " + "),
        (r" \* ", " + "),
        (r" / ", " * "),
        (r" == ", " != "),
        (r"\bAdd\(", "Sub("),
        (r"\bSub\(", "Add("),
        (r"\bMul\(", "Add("),
        (r"\bMuls\(", "Adds("),
        (r"\bReduceMax\(", "ReduceMin("),
        (r"\btile\.mul\(", "tile.add("),
    ],
    "constant": [
        (r"(?<![\w.])0(?![\w.])", "1"),
        (r"(?<![\w.])1(?![\w.])", "2"),
        (r"(?<![\w.])2(?![\w.])", "1"),
        (r"(?<![\w.])\d+\.0f", "3.0f"),
        (r"(?<=, )alpha(?=[,)])", "0.5"),  # an attr at its default
        (r"tiling\.scale", "2.0f"),
        (r"(?<=scale_ = )scale", "0.125f"),
    ],
    "cast": [
        (r"static_cast<u?int32_t>", "static_cast<uint8_t>"),
        (r"\bu?int64_t(?= \w+ = )", "int16_t"),
        (r"\bu?int32_t(?= \w+ = )", "int8_t"),
        (r"CAST_RINT", "CAST_FLOOR"),
        (r"sizeof\((float|DTYPE_\w+)\)", "sizeof(int8_t)"),
        (r'"float32"', '"float16"'),
    ],
    "barrier": [
        (r"PipeBarrier<\w+>\(\);|\w+\.FreeTensor\(\w+\);|\w+\.EnQue\(\w+\);|\w+\.End\(\);", ";"),
        (r"\w+ = \w+\.DeQue<\w+>\(\);", ";"),
        (r"T\.(set|wait)_flag\(.*\)", "pass"),
        (r"(?<=AUTO_SYNC: )True", "False"),
    ],
}


class Kernel(NamedTuple):
    """`narrow` picks one variant. `further` are cases for the second run, beside drawn ones."""

    operator: str
    file: str
    narrow: tuple[str, ...] = ()
    further: tuple[dict[str, Any], ...] = ()


LONG = ({"n": 1_000_003}, {"n": 3_000_000})
KERNELS = [
    Kernel("starter", "kernel.asc", ("dtype=float16",), (*LONG, {"n": 999, "alpha": -3.21})),
    Kernel("starter_tl", "kernel.py", ("dtype=float16",), (*LONG, {"n": 999, "alpha": -3.21})),
    Kernel("twice", "kernel.asc", ("dtype=float32",), LONG),
    Kernel("scale_add_tl", "kernel.py", (), (*LONG, {"n": 999, "alpha": -3.21})),
    Kernel("affine", "op_kernel/affine.cpp", (), ({"rows": 70_001, "cols": 9, "scale": -3.21},)),
    Kernel(
        "subspace_distance",
        "kernel.asc",
        (),
        (
            {"batch": 300, "subspaces": 11, "codes": 513, "sub": 65},
            {"batch": 2, "subspaces": 500, "codes": 70, "sub": 127},
            {"batch": 2, "subspaces": 1, "codes": 70_001, "sub": 16},
        ),
    ),
    Kernel(
        "incre_attention",
        "kernel.asc",
        ("profile=d64",),
        (
            {"batch": 9, "heads": 11, "group": 16, "d": 64, "seq": 1025, "scale": 0.9},
            {"batch": 1, "heads": 2, "group": 15, "d": 64, "seq": 40_000},
        ),
    ),
]


class Mutant(NamedTuple):
    kernel: Kernel
    kind: str
    number: int  # of the line, from 1
    line: str

    def __str__(self) -> str:
        return f"{self.kernel.operator}/{self.kernel.file}:{self.number} ({self.kind}): {self.line.strip()}"


def source_of(root: Path, kernel: Kernel) -> Path:
    return root / "operators" / kernel.operator / kernel.file


def mutants_of(kernel: Kernel, text: str) -> Iterator[Mutant]:
    """Every slip at every place where it applies, outside comments."""
    for number, line in enumerate(text.splitlines(), 1):
        code = re.split(r'#|"""' if kernel.file.endswith(".py") else "#|//|static_assert", line)[0]
        for kind, slips in SLIPS.items():
            for pattern, replacement in slips:
                for match in re.finditer(pattern, code):
                    changed = code[: match.start()] + match.expand(replacement) + code[match.end() :]
                    yield Mutant(kernel, kind, number, changed)


def choose(root: Path, count: int, seed: int) -> list[Mutant]:
    """Each kernel and kind of slip in turn, so that a long kernel does not crowd out the others."""
    rng = random.Random(seed)
    groups: dict[tuple[str, str], list[Mutant]] = {}
    for kernel in KERNELS:
        for mutant in mutants_of(kernel, source_of(root, kernel).read_text(encoding="utf-8")):
            groups.setdefault((kernel.operator, mutant.kind), []).append(mutant)
    turns = [
        (turn, rng.random(), mutant)
        for group in groups.values()
        for turn, mutant in enumerate(rng.sample(group, len(group)))
    ]
    return [mutant for *_, mutant in sorted(turns, key=lambda each: each[:2])[:count]]


def make_project(root: Path) -> None:
    for words in (
        ["init"],
        ["new", "starter", "kernel"],
        ["new", "starter_tl", "kernel", "backend=tilelang"],
    ):
        subprocess.run([sys.executable, "-m", "opreg", *words], cwd=root, check=True, capture_output=True)
    for name in (kernel.operator for kernel in KERNELS):
        if (shipped := REPOSITORY / "registry" / f"{name}.yaml").exists():
            shutil.copy(shipped, root / "registry")
            shutil.copytree(REPOSITORY / "operators" / name, root / "operators" / name)


def check(root: Path, kernel: Kernel, settings: Sequence[str]) -> str:
    """FOUND, SURVIVED or UNBUILT."""
    results = root / "build/results.json"
    results.unlink(missing_ok=True)
    # With one job, nothing more is started once a check has failed.
    words = ["-Q", "-j1", "test", f"op={kernel.operator}", "target=host", "timeout=30", *settings]
    if (
        subprocess.run(
            [sys.executable, "-m", "SCons", *words], cwd=root, check=False, capture_output=True
        ).returncode
        == 0
    ):
        return SURVIVED
    rows = json.loads(results.read_bytes())["results"] if results.exists() else []
    return FOUND if any(row["status"] == "failed" and row["evidence"] != "none" for row in rows) else UNBUILT


def check_further(root: Path, kernel: Kernel) -> str:
    file = root / "registry" / f"{kernel.operator}.yaml"
    text = file.read_text(encoding="utf-8")
    keys = yaml.safe_load(text) | {"cases": list(kernel.further), "generate": DRAWN}
    file.write_text(yaml.safe_dump(keys, sort_keys=False), encoding="utf-8")
    try:
        return check(root, kernel, [*kernel.narrow, "seed=1"])
    finally:
        file.write_text(text, encoding="utf-8")


def judge(root: Path, mutant: Mutant) -> str:
    """One variant goes first, since it finds most mutants and spares compiling the others."""
    source = source_of(root, mutant.kernel)
    text = source.read_text(encoding="utf-8")
    lines = text.splitlines()
    lines[mutant.number - 1] = mutant.line
    source.write_text("\n".join(lines) + "\n", encoding="utf-8")
    try:
        verdict = check(root, mutant.kernel, mutant.kernel.narrow)
        if verdict == SURVIVED and mutant.kernel.narrow:
            verdict = check(root, mutant.kernel, ())
        if verdict == SURVIVED and check_further(root, mutant.kernel) == FOUND:
            return MISSED
        return verdict
    finally:
        source.write_text(text, encoding="utf-8")


def cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=200, metavar="N", help="how many mutants to run")
    parser.add_argument("--seed", type=int, default=0, help="chooses them")
    parser.add_argument("--only", action="append", metavar="TEXT", help="of those, the ones listed with TEXT")
    parser.add_argument("--list", action="store_true", help="print the mutants, and run none")
    options = parser.parse_args()
    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        make_project(root)
        mutants = choose(root, options.sample, options.seed)
        if options.only:
            mutants = [each for each in mutants if any(text in str(each) for text in options.only)]
        if options.list:
            print(*mutants, sep="\n")
            return 0
        for kernel in KERNELS:
            own = [mutant for mutant in mutants if mutant.kernel == kernel]
            if own and {check(root, kernel, ()), check_further(root, kernel)} != {SURVIVED}:
                sys.exit(f"{kernel.operator} fails without any change")
            for mutant in own:
                before = cpu_seconds()
                verdict = judge(root, mutant)
                verdicts[verdict] += 1
                print(f"{verdict:9} {cpu_seconds() - before:4.1f} s  {mutant}", flush=True)
    wrong = verdicts[FOUND] + verdicts[MISSED]
    print(f"{len(mutants)} mutants:", ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))
    print(f"scons test found {verdicts[FOUND]} of the {wrong} that are known to be wrong")
    return int(verdicts[FOUND] < GOAL * wrong)


if __name__ == "__main__":
    sys.exit(main())
