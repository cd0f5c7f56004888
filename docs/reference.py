"""Writes reference.md from the schema: `python docs/reference.py`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from opreg.hardware import DTYPES
from opreg.planning.plugins import Plugins
from opreg.registry.normalise import declared_types
from opreg.registry.schema import compose

HEAD = """# Registry reference

Generated from the schema by `python docs/reference.py`. `opreg schema` prints the schema itself, for editors.
"""


def _rows(keys: Mapping[str, Any], prefix: str, seen: list[Any]) -> Iterator[str]:
    for key, rule in keys.items():
        if key in DTYPES or not isinstance(rule, Mapping):
            continue
        kinds = [f"`{each}`" for each in rule.get("enum", ())] or declared_types(rule)
        meaning = rule.get("description", "").replace("|", "\\|")
        yield f"| `{prefix}{key}` | {', '.join(kinds)} | {meaning} |"
        inner = [("", rule), ("[]", rule.get("items")), (".NAME", rule.get("additionalProperties"))]
        for suffix, child in inner:
            # A block that several keys share, such as a tensor's, is listed under the first.
            if isinstance(child, Mapping) and child.get("properties") and child["properties"] not in seen:
                seen.append(child["properties"])
                yield from _rows(child["properties"], f"{prefix}{key}{suffix}.", seen)


def reference() -> str:
    sections = {"Every backend": list(_rows(compose({})["properties"], "", []))}
    for name, backend in sorted(Plugins(Path(__file__).parent).working.items()):
        schema = backend.schema()
        seen: list[Any] = []
        rows = [
            *_rows(schema.get("operator", {}), "", seen),
            *_rows(schema.get("profile", {}), "profiles.NAME.", seen),
        ]
        sections[f"`backend: {name}`"] = rows
    table = "| Key | Value | Meaning |\n|---|---|---|\n"
    return HEAD + "".join(
        f"\n## {title}\n\n{table}" + "\n".join(rows) + "\n" for title, rows in sections.items()
    )


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(reference(), encoding="utf-8")
