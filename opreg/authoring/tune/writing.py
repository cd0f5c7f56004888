"""Adds profiles to a registry file by inserting lines, so that its comments and layout stay."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from opreg.files import write_atomically
from opreg.files.strict_yaml import load_document, read_source


def add_profiles(root: Path, file: str, profiles: Mapping[str, str]) -> None:
    """Each value is a map in YAML's flow style. They go first, so that they are chosen first."""
    path = (root / file).resolve()
    source = read_source(root, file)
    document = load_document(root, file)
    lines = source.content.split("\n")
    entries = [f"{name}: {keys}" for name, keys in profiles.items()]
    margin = " " * (document.locate(next(iter(document.data)), key=True).column - 1)
    if "profiles" not in document.data:
        end = max(index for index, line in enumerate(lines) if line.strip() not in ("", "...", "---")) + 1
        lines[end:end] = [f"{margin}profiles:", *(f"{margin}  {entry}" for entry in entries)]
    else:
        key, value = document.locate("profiles", key=True), document.locate("profiles")
        line = lines[value.line - 1]
        if line[value.column - 1] == "{":
            lines[value.line - 1] = f"{line[: value.column]}{', '.join(entries)}, {line[value.column :]}"
        else:
            first = document.locate("profiles", next(iter(document.data["profiles"])), key=True)
            lines[key.line : key.line] = [" " * (first.column - 1) + entry for entry in entries]
    mode = path.stat().st_mode
    write_atomically(path, source._replace(content="\n".join(lines)).encode())
    path.chmod(mode)
