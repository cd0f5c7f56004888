"""Turns a Unit into text."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from opreg import abi
from opreg.abi.names import cpp_expression, cpp_name
from opreg.expressions import cpp_string
from opreg.plan import Unit


@cache
def _environment(folders: tuple[Path, ...]) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, abi.TEMPLATES]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {"cpp": cpp_expression, "cpp_name": cpp_name, "cpp_string": cpp_string}
    return environment


def render(unit: Unit, common: Mapping[str, Any]) -> str:
    """The unit's text. Its own context wins over `common`."""
    environment = _environment((unit.template.parent, *unit.template_dirs))
    return environment.get_template(unit.template.name).render({**common, **unit.context})
