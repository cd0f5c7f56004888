"""What is judged over all of an operator's rows, once its checks have run: unused waivers, and `strict=1`."""

from __future__ import annotations

from collections.abc import Sequence

from opreg.plan import Plan
from opreg.results import Row
from opreg.settings import Settings

_STRICT = "strict=1 makes this a failure"


def warn_of_unused_waivers(plan: Plan, settings: Settings, rows: Sequence[Row]) -> None:
    """Add the warnings to the first precision row. Only a whole run can tell that no case needs a waiver."""
    operator = plan.operator
    ran = [row for row in rows if row["check"] == "precision" and row["evidence"] != "none"]
    filtered = (
        settings.case or settings.ranks or len(plan.variants) + len(plan.skipped) < len(operator.variants)
    )
    if not ran or filtered or any(row["status"] == "failed" for row in rows):
        return
    used = {waiver for row in rows for waiver in row.get("waived", ())}
    for index, waiver in enumerate(operator.waivers):
        if waiver not in used:
            place = operator.document.locate("waive", index)
            text = f"{place}: no case used this waiver of {waiver.replace('@', ' at ', 1)}; remove it"
            ran[0].setdefault("warnings", []).append(text)


def strictly(row: Row) -> Row:
    """The row as `strict=1` has it: failed, if it was skipped or has a warning."""
    causes = [f"warning: {text}" for text in row.get("warnings", ())]
    if row["status"] == "skipped":
        causes.insert(0, f"skipped: {row.get('message', '')}")
    if row["status"] == "failed" or not causes:
        return row
    return row | {"status": "failed", "message": "\n".join([*causes, _STRICT])}


def refusal(warnings: Sequence[str]) -> str:
    """Why `strict=1` fails a build that has printed these."""
    return "\n".join([*warnings, _STRICT])
