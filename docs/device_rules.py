"""Writes device-rules.md from the host model's own list: `python docs/device_rules.py`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from opreg.hostmodel import FOLDER

HEAD = """# The device's rules

Generated from the host model's source by `python docs/device_rules.py`.

The [host model](host-model.md) enforces these beside its checks of bounds, alignment, ordering and types. What would
corrupt data or hang is a fault. What working kernels do, or what only may upset a later kernel, is a warning. A refused
call does not compile. The name is the one in the message, and the sources are files of CANN's asc-devkit at 0da921b9.
"""
_ENTRY = re.compile(
    r"^// (?P<group>[^\n]+)$|DeviceRule k(?P<id>\w+)\{\s*Rule::(?P<name>\w+),\s*Verdict::(?P<verdict>\w+),"
    r'(?P<statement>(?:\s*"[^"]*")+),(?P<source>(?:\s*"[^"]*")+)\}',
    re.MULTILINE,
)


class DeviceRule(NamedTuple):
    group: str
    name: str
    verdict: str
    statement: str
    source: str


def device_rules() -> dict[str, DeviceRule]:
    """By the name of its constant, without the k."""
    text = (FOLDER / "src/device_rules.h").read_text("utf-8").partition("namespace rules {")[2]
    rules = {}
    group = ""
    for match in _ENTRY.finditer(text):
        if match["group"]:
            group = match["group"]
            continue
        statement, source = ("".join(match[key].split('"')[1::2]) for key in ("statement", "source"))
        rules[match["id"]] = DeviceRule(
            group, match["name"].lower(), match["verdict"].lower(), statement, source
        )
    return rules


def page() -> str:
    sections: dict[str, str] = {}
    for rule in device_rules().values():
        head = f"\n## {rule.group}\n\n| Rule | Name | Verdict | Source |\n|---|---|---|---|\n"
        row = f"| {rule.statement} | `{rule.name}` | {rule.verdict} | {rule.source} |\n"
        sections[rule.group] = sections.get(rule.group, head) + row
    return HEAD + "".join(sections.values())


if __name__ == "__main__":
    Path(__file__).with_name("device-rules.md").write_text(page(), "utf-8")
