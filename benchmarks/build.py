"""Measures the build engine: `python benchmarks/build.py [noop] [cold] [warm] [scale]`.

Each figure is a ratio to a peer in the same run. It needs cmake, make and ninja.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from peer import write_cmake_project

REPOSITORY = Path(__file__).resolve().parent.parent
SCONS = (sys.executable, "-m", "SCons", "-Q")

Row = tuple[str, str]


class Cost(NamedTuple):
    cpu: float  # seconds, children included
    wall: float
    memory: float  # MiB, the largest process


def measure(folder: Path, *argv: str) -> Cost:
    with tempfile.TemporaryFile() as log:
        started = time.monotonic()
        process = subprocess.Popen(argv, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(argv)} failed:\n{log.read().decode(errors='replace')[-3000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1024)


def least_cpu(runs: int, *contenders: Callable[[], Cost]) -> list[float]:
    """The best of several runs of each. They take turns, so that a change in load falls on all."""
    rounds = [[contender().cpu for contender in contenders] for _ in range(runs)]
    return [min(each) for each in zip(*rounds, strict=True)]


def operator(index: int, dtypes: str) -> str:
    return f"backend: ascendc\nformula: y = x * {index + 2} + 1\ndtypes: [{dtypes}]\n"


def many_operators(root: Path, count: int, dtypes: str) -> Path:
    """A project whose compiler only creates its output."""
    (root / "registry").mkdir(parents=True)
    for index in range(count):
        (root / f"registry/op{index}.yaml").write_text(operator(index, dtypes))
    shutil.copy(REPOSITORY / "SConstruct", root)
    # As the launcher it also takes the place of the host model's compile driver.
    trivial = Path(__file__).resolve().with_name("trivial-cxx")
    (root / "opreg.yaml").write_text(f"target: host\ncxx: {trivial}\nlauncher: {trivial}\n")
    return root


def shipped_operators(scratch: Path, *, new_user: bool = True) -> Path:
    """A new checkout. A new user's own cache lacks the host model, its headers and the compiled templates."""
    root = Path(tempfile.mkdtemp(dir=scratch))
    if new_user:
        os.environ["XDG_CACHE_HOME"] = f"{root}-home"
    for folder in ("registry", "operators"):
        shutil.copytree(REPOSITORY / folder, root / folder)
    shutil.copy(REPOSITORY / "SConstruct", root)
    return root


def build_shipped(scratch: Path, *words: str) -> Cost:
    return measure(shipped_operators(scratch), *SCONS, "build", "target=host", *words)


def noop(scratch: Path) -> Iterator[Row]:
    dtypes = "float16, bfloat16, float32"
    empty = scratch / "empty"
    empty.mkdir()
    (empty / "SConstruct").write_text("DefaultEnvironment(tools=[])\n")
    ours, peer = (many_operators(scratch / name, 1000, dtypes) for name in ("many", "many-cmake"))
    measure(ours, *SCONS, "build")
    edits = iter(range(10_000, 20_000))

    def edited() -> Cost:
        (ours / "registry/op7.yaml").write_text(operator(next(edits), dtypes))
        return measure(ours, *SCONS, "build")

    def given_a_key() -> Cost:
        """Unlike an edit of the formula, this needs the schema again."""
        text = f"{operator(8, dtypes)}defines: [EDIT={next(edits)}]\n"
        (ours / "registry/op8.yaml").write_text(text)
        return measure(ours, *SCONS, "build")

    floor, one, every, edit, key = least_cpu(
        15,
        lambda: measure(empty, *SCONS),
        lambda: measure(ours, *SCONS, "build", "op=op500"),
        lambda: measure(ours, *SCONS, "build"),
        edited,
        given_a_key,
    )
    yield "no-op `op=X` among 1,000", f"{one / floor:.2f} x an empty SConstruct ({one:.3f} s, {floor:.3f} s)"
    yield "no-op, 1,000 operators", f"{every / floor:.2f} x an empty SConstruct ({every:.3f} s)"
    yield "one YAML edit among 1,000", f"{edit / floor:.2f} x an empty SConstruct ({edit:.3f} s)"
    yield "the same, of a key that is not free text", f"{key / floor:.2f} x an empty SConstruct ({key:.3f} s)"
    write_cmake_project(peer, [])
    measure(peer, "cmake", "-G", "Unix Makefiles", ".")
    for _ in range(2):  # the second run takes in the depfiles
        measure(peer, "make", "-j2")
    make = measure(peer, "make").cpu
    yield "no-op, 1,000 operators", f"{make / every:.0f} x faster than CMake with Make ({make:.1f} s)"


def cold(scratch: Path) -> Iterator[Row]:
    def ninja(*, precompile: bool) -> Cost:
        root = shipped_operators(scratch)
        write_cmake_project(root, [("target", "host")], precompile=precompile)
        costs = [measure(root, "cmake", "-G", "Ninja", "."), measure(root, "ninja", "-j2")]
        return Cost(sum(each.cpu for each in costs), sum(each.wall for each in costs), 0)

    rounds = [
        (build_shipped(scratch, "-j2"), ninja(precompile=True), ninja(precompile=False)) for _ in range(3)
    ]
    two = min(each[0] for each in rounds)
    for column, peer in ((1, "with"), (2, "without")):
        best = min(each[column] for each in rounds)
        ratios = sorted(each[0].cpu / each[column].cpu for each in rounds)
        yield (
            f"cold build, the peer {peer} precompiled headers",
            f"{two.cpu / best.cpu:.2f} x CMake with Ninja ({two.cpu:.1f} s, {best.cpu:.1f} s); "
            f"by round, {ratios[0]:.2f} to {ratios[-1]:.2f}; {two.wall / best.wall:.2f} x in wall time",
        )
    one = build_shipped(scratch, "-j1")
    yield (
        "two jobs against one",
        f"{one.wall / two.wall:.2f} x in wall time ({two.wall:.0f} s, {one.wall:.0f} s)",
    )


def warm(scratch: Path) -> Iterator[Row]:
    rounds = []
    for index in range(3):
        words = (*SCONS, "build", "target=host", "-j2", f"cache={scratch / f'cache{index}'}")
        checkouts = (shipped_operators(scratch, new_user=new) for new in (True, False, True))
        rounds.append([measure(root, *words).cpu for root in checkouts])
    for column, whose in ((1, "the same user's"), (2, "another user's")):
        first, second = (min(each[at] for each in rounds) for at in (0, column))
        ratios = sorted(each[0] / each[column] for each in rounds)
        yield (
            f"{whose} second checkout, warm cache",
            f"{first / second:.0f} x faster ({second:.1f} s, {first:.0f} s); "
            f"by round, {ratios[0]:.0f} to {ratios[-1]:.0f}",
        )


def scale(scratch: Path) -> Iterator[Row]:
    roots = [many_operators(scratch / f"scale-{count}", count, "float32") for count in (1000, 10_000)]
    for work in ("cold", "no-op"):
        small, large = (measure(root, *SCONS, "build") for root in roots)
        figures = f"{large.cpu / small.cpu:.1f} x the time, {large.memory / small.memory:.1f} x the memory"
        yield f"{work}, 10,000 against 1,000", f"{figures} ({large.cpu:.1f} s, {large.memory:.0f} MiB)"


def main() -> None:
    groups = {"noop": noop, "cold": cold, "warm": warm, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(groups)}; by default, all"
    )
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every run would compile SCons and opreg again
    for name in parser.parse_args().groups or groups:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CACHE_HOME"] = f"{scratch}/home"
            for work, figure in groups[name](Path(scratch)):
                print(f"| {work} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
