"""Adds files to a project: all of them or none."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from opreg.errors import UserError
from opreg.planning.plugins import Plugins
from opreg.registry.published import published_schema

SCHEMA_FILE = "opreg.schema.json"


@contextlib.contextmanager
def adding(root: Path, files: Mapping[str, str], *, keep: bool = True) -> Iterator[None]:
    """Write the files, and take them back if the block raises or without `keep`. Raises UserError if one exists."""
    if taken := [path for path in files if os.path.lexists(root / path)]:
        raise UserError(f"{taken[0]} already exists", remedy="choose another name, or move that file away")
    with contextlib.ExitStack() as undo:
        for path, text in files.items():
            for folder in reversed((root / path).parents):
                if not folder.is_dir():
                    folder.mkdir()
                    undo.callback(folder.rmdir)
            with (root / path).open("x", encoding="utf-8", newline="") as file:
                undo.callback((root / path).unlink)
                file.write(text)
        yield
        if keep:
            undo.pop_all()


@contextlib.contextmanager
def appending(path: Path, line: str) -> Iterator[None]:
    """Add a line of ASCII to a text file, with the file's own line ends, and take it back if the block raises."""
    before = path.read_bytes()
    if b"\0" in before:
        raise UserError(f"{path} is not UTF-8", remedy="save it as UTF-8")
    end = b"\r\n" if b"\r\n" in before else b"\n"
    with path.open("ab") as file:
        file.write(b"".join([b"" if before.endswith(b"\n") else end, line.encode("ascii"), end]))
    try:
        yield
    except BaseException:
        os.truncate(path, len(before))
        raise


def schema_file(root: Path, plugins: Plugins) -> dict[str, str]:
    """The file that the first line of a new registry file points editors to, unless it exists."""
    if os.path.lexists(root / SCHEMA_FILE):
        return {}
    return {SCHEMA_FILE: json.dumps(published_schema(plugins.schemas()), indent=1) + "\n"}
