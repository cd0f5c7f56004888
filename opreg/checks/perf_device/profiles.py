"""Reads what CANN's profilers write: op_summary*.csv from `msprof`, and the folders of `msprof op`."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from opreg.errors import Location, UserError
from opreg.files.text import decode_table

MAX_BYTES = 256 * 2**20

_DURATION = "task duration(us)"
_ABSENT = ("", "na", "n/a")
_PIPE_COLUMN = re.compile(r"(?:ai[cv]|aicore)_(?:\w+_)?(?:time|ratio|miss_rate)|cube_utilization")
# The two profilers name the same figures differently.
_SYNONYMS = {"aic_cube_time": "aic_mac_time", "aic_cube_ratio": "aic_mac_ratio", "aicore_time": "aic_time"}


class Task(NamedTuple):
    """One launch of one kernel. In `pipes`, times are microseconds, and all are means over cores."""

    name: str
    microseconds: float
    device: int | None
    blocks: int | None
    pipes: Mapping[str, float]


class _Row(NamedTuple):
    cells: Mapping[str, str]  # by the column's title in lower case
    location: Location

    def number(self, *titles: str) -> float | None:
        text = next((self.cells[title] for title in titles if title in self.cells), "")
        if text.lower() in _ABSENT:
            return None
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            remedy = "use the file as the profiler wrote it"
            raise UserError(f'"{text[:40]}" under "{titles[0]}" is not a number', self.location, remedy)
        return value

    def whole(self, *titles: str) -> int | None:
        value = self.number(*titles)
        return None if value is None else int(value)


def read_profile(path: Path) -> list[Task]:
    """The launches in a profiler's file, or anywhere under its output folder. Raises UserError."""
    if path.is_dir():
        files = sorted([*path.rglob("op_summary*.csv"), *path.rglob("OpBasicInfo*.csv")])
    elif path.name.startswith("PipeUtilization"):
        files = sorted(path.parent.glob("OpBasicInfo*.csv"))
    else:
        files = [path]
    if not files:
        remedy = "name the folder that msprof wrote, or its op_summary*.csv or OpBasicInfo*.csv"
        raise UserError(f"{path} has no profile with task durations", remedy=remedy)
    return [task for file in files for task in _tasks(file)]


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


def _tasks(file: Path) -> Iterable[Task]:
    per_core = []
    if file.name.startswith("OpBasicInfo"):
        per_core = [
            row for each in file.parent.glob("PipeUtilization*.csv") for row in _rows(each, "block_id")
        ]
    shared = mean_pipes(map(_pipes, per_core))
    for row in _rows(file, _DURATION):
        if (microseconds := row.number(_DURATION)) is not None:
            device, blocks = row.whole("device_id", "device id"), row.whole("block dim", "block num")
            yield Task(row.cells.get("op name", ""), microseconds, device, blocks, shared or _pipes(row))


def _pipes(row: _Row) -> dict[str, float]:
    names = {title: title.partition("(")[0] for title in row.cells}
    figures = {name: row.number(title) for title, name in names.items() if _PIPE_COLUMN.fullmatch(name)}
    return {_SYNONYMS.get(name, name): value for name, value in figures.items() if value is not None}


def _rows(file: Path, needed: str) -> list[_Row]:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise UserError(f"it is larger than {MAX_BYTES >> 20} MiB", Location(str(file)), "profile less")
        raw = file.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {file}: {error.strerror}") from None
    text = decode_table(raw)
    header = text.partition("\n")[0]
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=max(",;\t", key=header.count))
    try:
        titles = [re.sub("[μµ]s", "us", title.strip().lower()) for title in next(reader, [])]
        if needed not in titles:
            remedy = "name an op_summary*.csv or OpBasicInfo*.csv, or the folder that msprof wrote"
            raise UserError(f'there is no column "{needed}"', Location(str(file)), remedy)
        rows = []
        for cells in filter(any, reader):
            location = Location(str(file), reader.line_num)
            if any(titles[len(cells) :]):
                raise UserError("the row is cut short", location, "run the profiler again")
            rows.append(_Row(dict(zip(titles, map(str.strip, cells), strict=False)), location))
    except csv.Error as error:
        raise UserError(f"this is not CSV: {error}", Location(str(file), reader.line_num)) from None
    return rows
