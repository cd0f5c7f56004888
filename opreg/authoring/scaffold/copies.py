"""A new operator's files, as a copy of an operator that opreg ships."""

from __future__ import annotations

from pathlib import Path

from opreg.authoring.scaffold.files import SCHEMA_FILE

# In a checkout its two folders are links to the repository's, and a built package has their files.
_PROJECT = Path(__file__).with_name("shipped")


def shipped_names() -> list[str]:
    return sorted(file.stem for file in _PROJECT.glob("registry/*.yaml"))


def copy_shipped(shipped: str, name: str) -> dict[str, str]:
    """The files of the operator `name`, by their path in the project."""
    text = (_PROJECT / f"registry/{shipped}.yaml").read_text(encoding="utf-8")
    text = text.replace(f"operators/{shipped}/", f"operators/{name}/")
    files = {f"registry/{name}.yaml": f"# yaml-language-server: $schema=../{SCHEMA_FILE}\n{text}"}
    folder = _PROJECT / "operators" / shipped
    for file in sorted(folder.rglob("*")):
        if file.is_file() and "__pycache__" not in file.parts:
            files[f"operators/{name}/{file.relative_to(folder)}"] = file.read_text(encoding="utf-8")
    return files
