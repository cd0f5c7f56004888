"""The results of a run of checks: build/results.json, build/junit.xml, and the closing table."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from opreg.files import RESULTS, write_atomically
from opreg.plan import CHECKS, Plan

FORMAT = 1
MAX_TABLE_ROWS = 60

Row = dict[str, Any]

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def unrun_row(plan: Plan, variant: str, check: str, status: str, message: str) -> Row:
    """The row of a check in which no kernel ran, so that there is no evidence."""
    names = {"operator": plan.operator.name, "variant": variant, "check": check, "case": "all"}
    return {**names, "status": status, "evidence": "none", "soc": plan.soc.name, "message": message}


def broken_row(operator: str, message: str) -> Row:
    """The row of an operator whose registry file was refused."""
    names = {"operator": operator, "variant": operator, "check": CHECKS[0], "case": "all"}
    return {**names, "status": "failed", "evidence": "none", "message": message}


def write_results(root: Path, rows: Sequence[Row]) -> None:
    text = json.dumps({"format": FORMAT, "results": rows}, indent=1) + "\n"
    write_atomically(root / RESULTS[0], text.encode())
    write_atomically(root / RESULTS[1], _junit(rows))


def _junit(rows: Sequence[Row]) -> bytes:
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
    ElementTree.indent(top)
    return bytes(ElementTree.tostring(top, encoding="utf-8", xml_declaration=True)) + b"\n"


def grouped(rows: Iterable[Row], key: str) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.get(key, ""), []).append(row)
    return groups


def status_counts(rows: Sequence[Row]) -> dict[str, int]:
    """The statuses that occur, failures first."""
    counts = Counter(row["status"] for row in rows)
    return {each: counts[each] for each in ("failed", "passed", "skipped") if counts[each]}


def tally(rows: Sequence[Row]) -> str:
    """Such as "2 failed, 40 passed"."""
    return ", ".join(f"{count} {status}" for status, count in status_counts(rows).items()) or "-"


def evidence_of(rows: Sequence[Row]) -> list[str]:
    """What ran the rows in which a kernel ran."""
    return sorted({str(row["evidence"]) for row in rows} - {"none", "None"})


def align(table: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a plain table."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def summary(rows: Sequence[Row]) -> list[str]:
    """A line per variant, or in a large run per variant that did not pass; then perf, skips and the totals."""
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
    skips = Counter(row.get("message", "").partition("\n")[0] for row in rows if row["status"] == "skipped")
    lines += [f"{count} skipped: {reason}" for reason, count in skips.items()]
    return [
        *lines,
        f"opreg: {tally(rows)} in {len(variants)} variant(s); evidence: {_evidence(rows)}; see {RESULTS[0]}",
    ]


def _evidence(rows: Sequence[Row]) -> str:
    return ", ".join(evidence_of(rows)) or "none"
