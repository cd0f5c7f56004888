"""build/report.html: the last results as one page, which needs no other file and no script."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from opreg import results
from opreg.errors import Location, UserError
from opreg.files import RESULTS
from opreg.outputs.report.estimates import Event, roofline, timeline
from opreg.outputs.report.figures import budgets, error_plot, failure_map
from opreg.plan import CHECKS
from opreg.results import Row, evidence_of, grouped, status_counts
from opreg.settings import BUILD_DIR

REPORT = "report.html"

_KEYS = ("operator", "variant", "check", "case", "status", "evidence")
_EVIDENCE = {
    "npu": "ran on a device",
    "cann-sim": "ran in CANN's simulator, on the CPU",
    "cann-cpu": "ran in CANN's CPU mode",
    "host": "ran on opreg's host model, on the CPU; its times are estimates",
    "host-dry": "the host model followed the kernel without data, which shows nothing about its results",
    "host-standin": "ran on the host model, with a stand-in for a library",
    "interpreted": "ran in opreg's interpreter, on the CPU",
}


def read_results(root: Path, build_dir: str = BUILD_DIR) -> list[Row]:
    """Raises UserError if there are none, or if the file is not one that this release wrote."""
    file, remedy = f"{build_dir}/{RESULTS[0]}", "run `scons test` or `scons perf` first"
    try:
        record = json.loads((root / file).read_bytes())
    except FileNotFoundError:
        raise UserError(f"there is no {file}", remedy=remedy) from None
    except (ValueError, RecursionError) as error:
        place = Location(file, getattr(error, "lineno", 1), getattr(error, "colno", 1))
        raise UserError("this is not JSON", place, remedy) from None
    rows = (
        record.get("results") if isinstance(record, dict) and record.get("format") == results.FORMAT else None
    )
    if not isinstance(rows, list) or not all(
        isinstance(row, dict) and all(isinstance(row.get(key), str) for key in _KEYS) for row in rows
    ):
        raise UserError(f"these are not results of format {results.FORMAT}", Location(file), remedy)
    return rows


def render_report(
    title: str, rows: Sequence[Row], traces: Mapping[str, Sequence[Event]] | None = None
) -> str:
    """`traces` holds the events behind each variant's estimates."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "status_counts": status_counts,
        "failure_map": failure_map,
        "roofline": roofline,
        "timeline": timeline,
        "coverage_text": results.coverage_text,
    }
    failed_first = sorted(
        grouped(rows, "operator").items(), key=lambda each: "failed" not in status_counts(each[1])
    )
    operators = [
        {
            "name": name,
            "variants": [_variant(*each) for each in grouped(own, "variant").items()],
            "coverage": [each for row in own for each in row.get("coverage", ())],
        }
        for name, own in failed_first
    ]
    evidence = evidence_of(rows)
    return environment.get_template("report.html.j2").render(
        title=title,
        rows=rows,
        traces=traces or {},
        operators=operators,
        checks=[check for check in CHECKS if any(row["check"] == check for row in rows)],
        evidence={name: _EVIDENCE.get(name, "as its backend reports") for name in evidence},
        socs=sorted({row["soc"] for row in rows if row.get("soc")}),
    )


def _variant(name: str, rows: list[Row]) -> Mapping[str, Any]:
    plotted = [
        (output, figures["error_by_input"])
        for row in rows
        if row["case"].startswith("range")
        for output, figures in row.get("metrics", {}).items()
        if isinstance(figures, dict) and "error_by_input" in figures
    ]
    return {
        "name": name,
        "rows": rows,
        "by_check": grouped(rows, "check"),
        "evidence": evidence_of(rows),
        "failures": [row for row in rows if row["status"] == "failed"],
        "skips": grouped((row for row in rows if row["status"] == "skipped"), "message"),
        "warnings": results.warned(rows),
        "unchecked": list(dict.fromkeys(text for row in rows for text in row.get("unchecked", ()))),
        "plots": [error_plot(output, data) for output, data in dict(plotted).items()],
        "budgets": next((budgets(row["buffers"], row["capacities"]) for row in rows if "buffers" in row), []),
        "perf": [row for row in rows if row.get("summary")],
    }
