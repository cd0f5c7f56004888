"""The results of a run of checks: build/results.json, build/junit.xml, and the closing table."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from opreg.files import RESULTS, write_atomically
from opreg.plan import CHECKS, Buffer, Plan
from opreg.settings import BUILD_DIR

FORMAT = 1
MAX_TABLE_ROWS = 60

Status = Literal["passed", "failed", "skipped"]


class FileCoverage(TypedDict):
    """How much of one hand-written source the cases reached."""

    file: str
    lines: int  # that hold code
    lines_reached: int
    branches: int
    branches_taken: int
    unreached: list[list[int]]  # the first and the last line of each stretch


class _Always(TypedDict):
    operator: str
    variant: str
    check: str
    case: str  # "all" where the row stands for every case
    status: Status
    evidence: str  # what ran the kernel, or "none"


class Row(_Always, total=False):
    """One row of results.json: a case of one check of one variant."""

    soc: str
    toolkit: str  # the CANN release
    fixture: bool  # the toolkit was a fixture
    seconds: float  # that checking it took; never the kernel's time
    message: str  # why it failed or was skipped
    warnings: list[str]  # what is doubtful, and does not fail it
    unchecked: list[str]  # what the check would cover too, but cannot here; `strict=1` allows it
    waived: list[str]  # the waivers that it used, as `rule` or `rule@file:line`
    metrics: dict[str, Any]  # the errors by output, or perf's figures
    summary: str  # perf's figures in words
    estimate: dict[str, Any]  # the host model's, of the time on a device
    buffers: Sequence[Buffer]  # in a variant's first smoke row
    capacities: dict[str, int]  # the bytes of each memory, beside `buffers`
    coverage: list[FileCoverage]  # in an operator's first row, after `scons coverage`
    modules: list[str]  # the user's files that the case imported or read; not in results.json
    explores: str  # the fill of a case whose failure is only a warning; not in results.json


class Finding(TypedDict, total=False):
    """What running a case adds to its row."""

    status: Status
    evidence: str
    seconds: float
    message: str
    warnings: list[str]
    unchecked: list[str]
    waived: list[str]
    metrics: dict[str, Any]
    summary: str
    estimate: dict[str, Any]
    modules: list[str]


_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FIGURE = re.compile(r"(?<![:\w])\d[\d,.]*")  # a number that is neither a line's nor part of a name


def unrun_row(plan: Plan, variant: str, check: str, status: Status, message: str) -> Row:
    """The row of a check in which no kernel ran, so that there is no evidence."""
    return Row(
        operator=plan.operator.name,
        variant=variant,
        check=check,
        case="all",
        status=status,
        evidence="none",
        soc=plan.soc.name,
        message=message,
    )


def broken_row(operator: str, message: str) -> Row:
    """The row of an operator whose registry file was refused, or under `strict=1` was warned of."""
    return Row(
        operator=operator,
        variant=operator,
        check=CHECKS[0],
        case="all",
        status="failed",
        evidence="none",
        message=message,
    )


def write_results(root: Path, rows: Sequence[Row], build_dir: str = BUILD_DIR) -> None:
    text = json.dumps({"format": FORMAT, "results": rows}, indent=1) + "\n"
    write_atomically(root / build_dir / RESULTS[0], text.encode())
    write_atomically(root / build_dir / RESULTS[1], _junit(rows))


def _junit(rows: Sequence[Row]) -> bytes:
    from xml.etree import ElementTree  # a build without checks does not need it

    def element(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
        return ElementTree.SubElement(
            parent, tag, {k: _NOT_XML.sub("\ufffd", str(v)) for k, v in attributes.items()}
        )

    def totals(some: Sequence[Row]) -> dict[str, str]:
        counts = Counter(row["status"] for row in some)
        return {"tests": str(len(some)), "failures": str(counts["failed"]), "skipped": str(counts["skipped"])}

    top = ElementTree.Element("testsuites", totals(rows))
    for operator, own in grouped(rows, "operator").items():
        suite = element(top, "testsuite", name=operator, **totals(own))
        for row in own:
            name = f"{row['check']} {row['case']}"
            case = element(suite, "testcase", classname=row["variant"], name=name, time=row.get("seconds", 0))
            element(element(case, "properties"), "property", name="evidence", value=row["evidence"])
            if row["status"] != "passed":
                message = row.get("message", "")
                tag = "failure" if row["status"] == "failed" else "skipped"
                element(case, tag, message=message.partition("\n")[0]).text = _NOT_XML.sub("\ufffd", message)
            if row.get("warnings"):
                text = "\n".join(f"warning: {each}" for each in row["warnings"])
                element(case, "system-err").text = _NOT_XML.sub("\ufffd", text)
    ElementTree.indent(top)
    return bytes(ElementTree.tostring(top, encoding="utf-8", xml_declaration=True)) + b"\n"


def grouped(
    rows: Iterable[Row], key: Literal["operator", "variant", "check", "case", "message"]
) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.get(key, ""), []).append(row)
    return groups


def warned(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Each warning, with the rows that carry it. The first stands for those that differ only in their figures."""
    first: dict[str, str] = {}
    groups: dict[str, list[Row]] = {}
    for row in rows:
        texts = [first.setdefault(_FIGURE.sub("0", text), text) for text in row.get("warnings", ())]
        for text in dict.fromkeys(texts):
            groups.setdefault(text, []).append(row)
    return groups


def status_counts(rows: Sequence[Row]) -> dict[str, int]:
    """The statuses that occur, failures first."""
    counts = Counter(row["status"] for row in rows)
    order: list[Status] = ["failed", "passed", "skipped"]
    return {each: counts[each] for each in order if counts[each]}


def tally(rows: Sequence[Row]) -> str:
    """Such as "2 failed, 40 passed"."""
    return ", ".join(f"{count} {status}" for status, count in status_counts(rows).items()) or "-"


def evidence_of(rows: Sequence[Row]) -> list[str]:
    """What ran the rows in which a kernel ran."""
    return sorted({str(row["evidence"]) for row in rows} - {"none", "None"})


def coverage_text(source: FileCoverage) -> str:
    """Such as "k.asc: 8 of 11 lines, 3 of 4 branches; no case reached line(s) 7-8, 12"."""
    text = "{file}: {lines_reached} of {lines} lines, {branches_taken} of {branches} branches".format(
        **source
    )
    stretches = [str(first) if first == last else f"{first}-{last}" for first, last in source["unreached"]]
    return f"{text}; no case reached line(s) {', '.join(stretches)}" if stretches else text


def align(table: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a plain table."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def summary(rows: Sequence[Row], build_dir: str = BUILD_DIR) -> list[str]:
    """A line per variant, or in a large run per variant that did not pass; then the details and the totals."""
    kinds = [kind for kind in CHECKS if any(row["check"] == kind for row in rows)]
    variants = grouped(rows, "variant")
    shown = {
        name: own
        for name, own in variants.items()
        if len(variants) <= MAX_TABLE_ROWS or any(row["status"] != "passed" for row in own)
    }
    table = [
        [name, *(tally([row for row in own if row["check"] == kind]) for kind in kinds), _evidence(own)]
        for name, own in shown.items()
    ]
    lines = align([["variant", *kinds, "evidence"], *table]) if table else []
    lines += [f"{row['variant']}, {row['case']}: {row['summary']}" for row in rows if row.get("summary")]
    lines += dict.fromkeys(coverage_text(each) for row in rows for each in row.get("coverage", ()))
    skips = Counter(row.get("message", "").partition("\n")[0] for row in rows if row["status"] == "skipped")
    lines += [f"{count} skipped: {reason}" for reason, count in skips.items()]
    lines += dict.fromkeys(f"note: {text}" for row in rows for text in row.get("unchecked", ()))
    warnings = warned(rows)
    lines += [f"warning: {text}\n  in {_cases(own)}" for text, own in warnings.items()]
    totals = f"{tally(rows)} in {len(variants)} variant(s)"
    if warnings:
        totals += f", with {len(warnings)} warning(s)"
    return [*lines, f"opreg: {totals}; evidence: {_evidence(rows)}; see {build_dir}/{RESULTS[0]}"]


def _cases(rows: Sequence[Row]) -> str:
    first = f"{rows[0]['check']} {rows[0]['variant']}, case {rows[0]['case']}"
    return f"{first}, and {len(rows) - 1} more" if len(rows) > 1 else first


def _evidence(rows: Sequence[Row]) -> str:
    return ", ".join(evidence_of(rows)) or "none"
