"""Turns a Unit into text."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from opreg.expressions import cpp_string
from opreg.files.kept import keep, kept
from opreg.plan import Unit
from opreg.planning import abi
from opreg.planning.abi.names import cpp_expression, cpp_name


class _CompiledTemplates(jinja2.BytecodeCache):
    """Compiling templates is most of planning's time. Planning writes nothing, so new ones wait for `save`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unsaved: dict[Path, bytes] = {}

    def _file(self, bucket: Bucket) -> Path:
        return self._folder / f"{bucket.key}-{jinja2.__version__}.kept"

    def load_bytecode(self, bucket: Bucket) -> None:
        file = self._file(bucket)
        if code := self._unsaved.get(file) or kept(file):
            bucket.bytecode_from_string(code)  # Jinja checks the source's checksum and Python's version

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._unsaved[self._file(bucket)] = bucket.bytecode_to_string()

    def save(self) -> None:
        while self._unsaved:
            keep(*self._unsaved.popitem())


class Renderer:
    """Keeps compiled templates in `cache`, once `save` is called."""

    def __init__(self, cache: Path | None = None) -> None:
        self._compiled = _CompiledTemplates(cache) if cache else None
        self._environments: dict[tuple[Path, ...], jinja2.Environment] = {}

    def render(self, unit: Unit, common: Mapping[str, Any]) -> str:
        """The unit's text. Its own context wins over `common`."""
        folders = (unit.template.parent, *unit.template_dirs, abi.TEMPLATES)
        if folders not in self._environments:
            self._environments[folders] = self._environment(folders)
        return self._environments[folders].get_template(unit.template.name).render({**common, **unit.context})

    def save(self) -> None:
        if self._compiled:
            self._compiled.save()

    def _environment(self, folders: tuple[Path, ...]) -> jinja2.Environment:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(folders),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            optimized=False,  # folding constants costs more than it saves
            bytecode_cache=self._compiled,
        )
        environment.filters |= {"cpp": cpp_expression, "cpp_name": cpp_name, "cpp_string": cpp_string}
        return environment


def render(unit: Unit, common: Mapping[str, Any]) -> str:
    """For a unit or two. A Renderer compiles each template only once."""
    return Renderer().render(unit, common)
