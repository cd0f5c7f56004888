"""`scons coverage`: has gcovr turn the counters into build/coverage.xml, and gives each operator its share."""

from __future__ import annotations

import json
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from opreg.errors import UserError
from opreg.execute.engine import Engine
from opreg.execute.executor import run_command
from opreg.files import COVERAGE, remove_files
from opreg.plan import Plan
from opreg.planning.project import Project
from opreg.results import FileCoverage
from opreg.toolchain.host import HostToolchain

_MERGE = "--merge-mode-functions=merge-use-line-min"
_READING = (
    "--exclude-unreachable-branches",
    "--exclude-noncode-lines",
    # The host model's headers are compiled under names that are the same on every machine, and exist on none.
    "--gcov-ignore-errors=source_not_found",
    "--gcov-ignore-errors=no_working_dir_found",
    # A fault leaves a kernel by longjmp, which GCC's counters do not expect.
    "--gcov-ignore-parse-errors=negative_hits.warn_once_per_file",
    "--gcov-suspicious-hits-threshold=0",
)


class Coverage:
    """The counters of the operators that one build checks."""

    def __init__(self, project: Project, engine: Engine, plans: Sequence[Plan]) -> None:
        self._project, self._engine, self._plans = project, engine, plans
        self._root = project.root

    @property
    def _file(self) -> str:
        return f"{self._project.settings.build_dir}/{COVERAGE}"

    def reset(self) -> None:
        """Counters add up, so those of another run must go."""
        notes = [path for plan in self._plans for path in _notes(plan)]
        remove_files(self._root, [path.removesuffix(".gcno") + ".gcda" for path in notes])

    def collect(self) -> dict[str, list[FileCoverage]]:
        """Write the file. Returns the figures by operator, or raises UserError."""
        sources = {plan.operator.name: self._hand_written(plan) for plan in self._plans}
        try:
            self._write({path for own in sources.values() for path in own})
        finally:
            self.reset()
        files = [_figures(each) for each in ElementTree.parse(self._root / self._file).iter("class")]
        return {
            name: [each for each in files if each["lines"] and (self._root / each["file"]).resolve() in own]
            for name, own in sources.items()
        }

    def _hand_written(self, plan: Plan) -> set[Path]:
        """What its compiles read, apart from generated files, opreg's own and those of a plugin's library."""
        records = filter(None, map(self._engine.recorded, plan.steps))
        read = {(self._root / path).resolve() for each in records for path in self._engine.files_read(each)}
        others = [
            self._project.settings.build_dir,
            *self._project.roots.values(),
            *self._project.given_paths.values(),
        ]
        folders = [(self._root / each).resolve() for each in others]
        return {path for path in read if not any(map(path.is_relative_to, folders))}

    def _write(self, sources: Iterable[Path]) -> None:
        notes = [self._root / path for plan in self._plans for path in _notes(plan)]
        made = [str(path) for path in notes if path.is_file() and path.stat().st_size]
        # Given no filter and no place to search, gcovr would take all that it finds in the project.
        wanted = [f"--filter={re.escape(str(path))}$" for path in sorted(sources)] or ["--filter=/$"]
        reader = f"--gcov-executable={shlex.join(self._gcov())}"
        with tempfile.TemporaryDirectory(prefix="opreg-") as folder:
            trace = Path(folder, "trace.json")
            self._gcovr(*_READING, *wanted, reader, f"--json={trace}", *(made or [folder]))
            record = json.loads(trace.read_bytes())
            for line in (line for source in record["files"] for line in source["lines"]):
                # gcov marks no exception on a line that never ran.
                line["branches"] = _decisions(line["branches"]) if line["count"] else []
            trace.write_text(json.dumps(record))
            # A line is reached if any variant, or any instance of its template, reaches it.
            self._gcovr(*wanted, "--merge-lines", f"--add-tracefile={trace}", f"--cobertura={self._file}")

    def _gcovr(self, *words: str) -> None:
        argv = [sys.executable, "-m", "gcovr", "--root=.", _MERGE, *words]
        status, log = run_command(argv, self._root, self._project.settings.environ)
        if status:
            remedy = "it needs the gcov or llvm-cov of the compiler's version, which GCOV can name"
            raise UserError("gcovr failed", remedy=f"{log.strip()}\n{remedy}")

    def _gcov(self) -> list[str]:
        """The counters' format changes with the compiler's version, so their reader is the one installed with it."""
        settings = self._project.settings
        if named := settings.environ.get("GCOV"):
            return shlex.split(named)
        compiler = shutil.which(HostToolchain(settings, "").compiler[-1], path=settings.environ.get("PATH"))
        real = Path(compiler or "g++").resolve()
        if "clang" in real.name:
            beside = real.with_name("llvm-cov")
            return [str(beside) if beside.is_file() else beside.name, "gcov"]
        beside = real.with_name(real.name.replace("g++", "gcov"))
        return [str(beside) if beside != real and beside.is_file() else "gcov"]


def _notes(plan: Plan) -> list[str]:
    return [path for step in plan.steps for path in step.outputs if path.endswith(".gcno")]


def _decisions(branches: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """GCC gives each call two branches, its return and then its exception. A kernel decides neither."""
    throws = {index for index, branch in enumerate(branches) if branch["throw"]}
    return [branch for index, branch in enumerate(branches) if throws.isdisjoint([index, index + 1])]


def _figures(source: ElementTree.Element) -> FileCoverage:
    lines = {int(each.attrib["number"]): each for each in source.iterfind("lines/line")}
    # Cobertura writes "50% (1/2)".
    counts = [re.findall(r"\d+", each.get("condition-coverage", "0 0")) for each in lines.values()]
    unreached: list[list[int]] = []
    continues = False
    for number in sorted(lines):
        missed = lines[number].attrib["hits"] == "0"
        if missed and continues:
            unreached[-1][1] = number
        elif missed:
            unreached.append([number, number])
        continues = missed
    return FileCoverage(
        file=source.attrib["filename"],
        lines=len(lines),
        lines_reached=sum(each.attrib["hits"] != "0" for each in lines.values()),
        branches=sum(int(each[-1]) for each in counts),
        branches_taken=sum(int(each[-2]) for each in counts),
        unreached=unreached,
    )
