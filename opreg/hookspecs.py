"""The plugin contract.

A plugin is a module, named by an entry point in the group `opreg`, whose functions carry `@hookimpl`.
Hooks about an operator go only to the plugin that its `backend` key names. Hooks about the build go to all.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from opreg.document import Document
    from opreg.errors import Problem
    from opreg.hardware import Soc
    from opreg.model import Defaults, Existing, Operator, Variant
    from opreg.plan import Exportable, Harness, Step, Unit
    from opreg.settings import Setting, Settings
    from opreg.tools import Executor, Toolchain

hookspec = pluggy.HookspecMarker("opreg")
hookimpl = pluggy.HookimplMarker("opreg")


@dataclass(frozen=True)
class Context:
    """Where, and for what, an operator is planned. Its units are written to `folder`, a path from `root`."""

    root: Path
    folder: str
    settings: Settings
    soc: Soc
    toolchain: Toolchain
    probed: set[str] = field(default_factory=set)

    def exists(self, path: str) -> bool:
        """Look for a file outside operators/NAME/. The operator is planned again when the answer changes."""
        self.probed.add(path)
        return (self.root / path).exists()


# Reading the settings


@hookspec(firstresult=True)
def opreg_settings() -> Iterable[Setting] | None:
    """The settings that the plugin adds. Like the core's, each is read from `name=`, OPREG_NAME and opreg.yaml."""


# Reading a registry file


@hookspec(firstresult=True)
def opreg_schema() -> Mapping[str, Mapping[str, Any]] | None:
    """The backend's own keys, as `{"operator": {key: JSON Schema}, "profile": {key: JSON Schema}}`.

    Where a schema wants an array, the user may write a single item. A string of `"format": "dtype"` arrives
    in its canonical spelling.
    """


@hookspec(firstresult=True)
def opreg_defaults(document: Document) -> Defaults | None:
    """What the file's `kind` implies, once the file has met the schema. May raise UserError.

    With None, a file that has a `formula` gets what the formula implies.
    """


@hookspec(firstresult=True)
def opreg_validate(operator: Operator, context: Context) -> Iterable[Problem] | None:
    """Every breach of the rules that a schema cannot state, hardware limits included."""


@hookspec(firstresult=True)
def opreg_starters() -> Mapping[str, Path] | None:
    """What `opreg new` can start from: folders of Jinja2 templates, by name. The first is the default."""


@hookspec(firstresult=True)
def opreg_import(folder: Path, settings: Settings, soc: Soc | None) -> Iterable[Existing] | None:
    """The operators at or below a folder of another tool's, for `opreg import`. `soc` is the one asked for, if any."""


# Planning. These hooks write nothing and start nothing.


@hookspec(firstresult=True)
def opreg_toolchain(settings: Settings) -> Toolchain | None:
    """A toolchain to use instead of opreg's own. Goes to all plugins; the first answer wins."""


@hookspec(firstresult=True)
def opreg_units(operator: Operator, variant: Variant, context: Context) -> Iterable[Unit] | None:
    """The files of one variant. Raises UnsupportedError if this SoC or toolkit cannot build it."""


@hookspec(firstresult=True)
def opreg_steps(
    operator: Operator, variants: Sequence[Variant], library: str | None, context: Context
) -> Iterable[Step] | None:
    """Commands beyond compiling the units and linking `library`, which is None if no unit is compiled."""


@hookspec(firstresult=True)
def opreg_checks(operator: Operator, context: Context) -> Harness | None:
    """How the operator is checked, if not in the common way."""


@hookspec(firstresult=True)
def opreg_design(operator: Operator) -> Iterable[Unit] | None:
    """The documents that `scons design` writes to build/design/, if not the common one."""


@hookspec(firstresult=True)
def opreg_tilings(operator: Operator, context: Context) -> Iterable[Mapping[str, Any]] | None:
    """The keys of the profiles that `opreg tune` tries, the most promising first. It drops those that are refused.

    It asks again for each tiling that it has measured, with an operator whose one profile that is.
    """


@hookspec(firstresult=True)
def opreg_export(operator: Operator, variant: Variant, context: Context) -> Exportable | None:
    """The variant, for `opreg export`. Raises UnsupportedError with the reason why it cannot be exported."""


# Building. These hooks go to all plugins.


@hookspec(firstresult=True)
def opreg_executor(settings: Settings) -> Executor | None:
    """Something else to run the steps on. The first answer wins."""


@hookspec
def opreg_add_targets(env: Any, settings: Settings) -> None:
    """Add what a Step cannot say to the SCons environment, whenever there is something to build."""


@hookspec
def opreg_report(results: Sequence[Mapping[str, Any]], settings: Settings) -> None:
    """See the rows of results.json, after a run of checks has written it."""
