"""A new operator's files, from the starters that backends offer through `opreg_starters`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from opreg.authoring.scaffold.copies import shipped_names
from opreg.authoring.scaffold.files import SCHEMA_FILE
from opreg.errors import UserError, nearest, suggest
from opreg.files import walk_files
from opreg.planning.abi.names import cpp_name
from opreg.planning.plugins import Plugins
from opreg.planning.project import Project
from opreg.registry.index import candidates
from opreg.settings import Settings

FORMULA = "formula"
SKELETON = "_import"  # `opreg import` fills this one, and `opreg new` does not offer it

_REGISTRY_FILE = "operator.yaml"


class Starter(NamedTuple):
    backend: str
    name: str
    folder: Path

    def render(self, name: str, context: Mapping[str, Any]) -> dict[str, str]:
        """The operator's files, by their path in the project."""
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(self.folder),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters["cpp_name"] = cpp_name
        files = {}
        for template in (path.removeprefix("./") for path in walk_files(self.folder, ".")):
            text = environment.get_template(template).render(name=name, **context)
            if (path := template.removesuffix(".j2")) == _REGISTRY_FILE:
                files[f"registry/{name}.yaml"] = f"# yaml-language-server: $schema=../{SCHEMA_FILE}\n{text}"
            else:
                files[f"operators/{name}/{path}"] = text
        return dict(sorted(files.items(), key=lambda item: not item[0].startswith("registry/")))


def all_starters(plugins: Plugins) -> list[Starter]:
    return [
        Starter(backend, name, folder)
        for backend, plugin in plugins.working.items()
        for name, folder in plugin.starters().items()
    ]


def find_starter(plugins: Plugins, backend: str | None, name: str | None) -> Starter:
    """Without a backend, the first by name that has the starter. Without a name, the backend's first."""
    if backend and backend not in plugins.names:
        raise UserError(f'unknown backend "{backend}"', remedy=suggest(backend, plugins.names))
    if backend:
        plugins.backend(backend)  # says why, if it is broken
    offered = sorted(
        (each for each in all_starters(plugins) if backend in (None, each.backend)),
        key=lambda each: each.backend,
    )
    wanted = name or (None if backend else FORMULA)
    for starter in offered:
        if starter.name == wanted or (wanted is None and starter.name != SKELETON):
            return starter
    whose = f"the backend {backend} has no" if backend else "no backend has the"
    known = [each.name for each in offered if each.name != SKELETON]
    copied = nearest(wanted or "", shipped_names()) and not nearest(wanted or "", known)
    remedy = (
        suggest(wanted or "", shipped_names()) if copied else suggest(wanted or "", known, always_list=True)
    )
    raise UserError(f'{whose} starter "{wanted}"' if wanted else f"{whose} starter", remedy=remedy)


def require_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", name):
        remedy = "use at most 100 ASCII letters, digits and underscores, and start with a letter"
        raise UserError(f'"{name[:120]}" cannot name an operator', remedy=remedy)


def existing_file(root: Path, name: str) -> str | None:
    """The operator's registry file, under any of its suffixes."""
    return next((path for path in candidates(name) if os.path.lexists(root / path)), None)


def validate(settings: Settings, name: str) -> None:
    """What `opreg check` does, whatever this machine has installed. Raises UserError."""
    Project(Settings(settings.root, settings.environ, op=(name,), target="host")).plans()
