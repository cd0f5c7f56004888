"""Reads what CANN's profilers write: op_summary*.csv from `msprof`, and the folders of `msprof op`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from opreg.errors import Location, Problem, UserError, raise_errors
from opreg.files.numerals import read_number, readings
from opreg.files.table import Limits, NoHeaderError, Row, column_marks, parse_table, title_words
from opreg.files.text import read_text

LIMITS = Limits(256 * 2**20, 2**24, "name a file that msprof wrote, or profile a shorter run")

_DURATION = "task_duration"
_ABSENT = ("", "na", "n/a", "#n/a", "-")
_MICROSECONDS = {"ns": 1e-3, "us": 1.0, "μs": 1.0, "ms": 1e3, "s": 1e6}
_COLUMNS = ("op_name", _DURATION, "device_id", "block_dim", "block_num", "block_id")
# Chips whose cores are not split, and the metric PipelineExecuteUtilization, name a pipe without aic_ or aiv_.
_PIPE_COLUMN = re.compile(
    r"(?:ai[cv]|aicore|total|vec|mac|cube|scalar|mte[123]|fixpipe|icache)_(?:\w+_)?(?:time|ratio|miss_rate)"
    r"|cube_utilization"
)
# The two profilers name the same figures differently.
_SYNONYMS = {"aic_cube_time": "aic_mac_time", "aic_cube_ratio": "aic_mac_ratio", "aicore_time": "aic_time"}
_AS_WRITTEN = "use the file as the profiler wrote it"


class Task(NamedTuple):
    """One launch of one kernel. In `pipes`, times are microseconds, and all are means over cores."""

    name: str
    microseconds: float
    device: int | None
    blocks: int | None
    pipes: Mapping[str, float]


class Profile(NamedTuple):
    """The launches that a profiler recorded. The warnings name the columns and rows that were not read."""

    tasks: list[Task]
    warnings: list[Problem]


def read_profile(path: Path) -> list[Task]:
    """The launches in a profiler's file, or anywhere under its output folder. Raises UserError."""
    return load_profile(path).tasks


def load_profile(path: Path) -> Profile:
    """As `read_profile`, with what was left out."""
    if path.is_dir():
        files = sorted([*path.rglob("op_summary*.csv"), *path.rglob("OpBasicInfo*.csv")])
    elif path.name.startswith("PipeUtilization"):
        files = sorted(path.parent.glob("OpBasicInfo*.csv"))
    else:
        files = [path]
    if not files:
        remedy = "name the folder that msprof wrote, or its op_summary*.csv or OpBasicInfo*.csv"
        raise UserError(f"{path} has no profile with task durations", remedy=remedy)
    profile = Profile([], [])
    for file in files:
        _add_file(profile, file)
    return profile


def mean_pipes(
    figures: Iterable[Mapping[str, float]], weights: Iterable[float] | None = None
) -> dict[str, float]:
    """Each figure's mean over those that have it."""
    listed = list(figures)
    pairs = list(zip(listed, [1.0] * len(listed) if weights is None else weights, strict=True))
    means = {}
    for name in dict.fromkeys(name for each in listed for name in each):
        having = [(each[name], weight) for each, weight in pairs if name in each]
        total = math.fsum(weight for _, weight in having)
        means[name] = math.fsum(value * weight for value, weight in having) / (total or 1)
    return means


def _add_file(profile: Profile, file: Path) -> None:
    per_core: list[dict[str, float]] = []
    if file.name.startswith("OpBasicInfo"):
        for each in sorted(file.parent.glob("PipeUtilization*.csv")):
            cores = _Sheet(each, "block_id", "block_id")
            per_core += map(cores.pipes, cores.rows)
            profile.warnings.extend(cores.warnings())
    shared = mean_pipes(per_core)
    sheet = _Sheet(file, _DURATION, "task duration(us)")
    profile.warnings.extend(sheet.warnings())
    for row in sheet.rows:
        if (microseconds := sheet.number(row, _DURATION)) is not None:
            device, blocks = sheet.whole(row, "device_id"), sheet.whole(row, "block_dim", "block_num")
            name = row.cells.get("op_name", "")
            profile.tasks.append(Task(name, microseconds, device, blocks, shared or sheet.pipes(row)))


def _split_title(title: str) -> tuple[str, str]:
    """A title's name and its unit."""
    if bracketed := re.fullmatch(r"([^(\[]*)[(\[]([^)\]]*)[)\]]", title):
        return "_".join(title_words(bracketed[1])), bracketed[2].strip().casefold()
    words = title_words(title)
    if words and words[-1] in _MICROSECONDS:
        return "_".join(words[:-1]), words[-1]
    return "_".join(words), ""


def _key(title: str) -> str | None:
    name, _ = _split_title(title)
    return name if name in _COLUMNS or _PIPE_COLUMN.fullmatch(name) else None


class _Sheet:
    """One file of the profiler's, which must have the column `needed`. Raises UserError."""

    def __init__(self, file: Path, needed: str, title: str) -> None:
        remedy = "name an op_summary*.csv or OpBasicInfo*.csv, or the folder that msprof wrote"
        lacking = UserError(f'there is no column "{title}"', Location(str(file)), remedy)
        text = read_text(Path(), str(file), LIMITS.size, LIMITS.remedy, allow_pipe=True).content
        try:
            self._table = parse_table(text, str(file), _key, LIMITS)
        except NoHeaderError:
            raise lacking from None
        titles = self._table.titles
        if needed not in titles:
            raise lacking
        raise_errors(problem._replace(remedy=_AS_WRITTEN) for problem in self._table.errors[:10])
        self.rows = self._table.rows
        for row in self.rows:
            if row.is_short:
                raise UserError(
                    "the row is cut short", row.location, "run the profiler again, or delete the row"
                )
        self._pipes = [key for key in titles if _PIPE_COLUMN.fullmatch(key)]
        self._scales = {key: self._scale(key) for key in titles}
        self._marks = column_marks(self.rows, [key for key in titles if key != "op_name"])

    def _scale(self, key: str) -> float:
        """What turns a column of times into microseconds."""
        title = self._table.titles[key]
        _, unit = _split_title(title)
        if key != _DURATION and not (key.endswith("_time") and unit):
            return 1.0
        if unit not in _MICROSECONDS:
            message = f'"{title[:60]}" has no known unit of time'
            raise UserError(message, self._table.header, "end the title in (us), (ns), (ms) or (s)")
        return _MICROSECONDS[unit]

    def warnings(self) -> list[Problem]:
        table = self._table
        found = [
            Problem("this row sums up those above it, and is skipped", each, warning=True)
            for each in table.totals
        ]
        if table.unused:
            found.append(
                Problem(f"columns not read: {', '.join(table.unused[:99])}", table.header, warning=True)
            )
        return found

    def number(self, row: Row, key: str) -> float | None:
        text = row.cells.get(key, "")
        if text.lower() in _ABSENT:
            return None
        digits = text.removesuffix("%").strip()
        value = read_number(digits, self._marks[key] or ".")
        cell = f'"{text[:40]}" under "{self._table.titles[key].lower()}"'
        if value is None:
            raise UserError(f"{cell} is not a number", row.location, _AS_WRITTEN)
        # The profiler writes a point, so only a comma is in doubt.
        if self._marks[key] is None and "," in digits:
            either = " or ".join(f"{each:g}" for each in sorted(readings(digits)))
            raise UserError(
                f"{cell} may be {either}", row.location, "write it with a decimal point, and no comma"
            )
        if digits != text and key != "cube_utilization":  # which is in percent already
            return value / 100
        return value * self._scales[key]

    def whole(self, row: Row, *keys: str) -> int | None:
        values = (self.number(row, key) for key in keys)
        return next((int(value) for value in values if value is not None), None)

    def pipes(self, row: Row) -> dict[str, float]:
        figures = {key: self.number(row, key) for key in self._pipes}
        return {_SYNONYMS.get(key, key): value for key, value in figures.items() if value is not None}
