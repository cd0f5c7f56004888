"""Finds plugins, and calls their hooks through typed methods."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import pluggy

from opreg import hookspecs
from opreg.document import Document
from opreg.errors import Problem, UserError
from opreg.hardware import Soc
from opreg.hookspecs import Context
from opreg.model import Defaults, Existing, Operator, Variant
from opreg.plan import Exportable, Harness, Step, Unit
from opreg.settings import Setting, Settings

LOCAL_FOLDER = "backends"


def _manager(modules: Mapping[str, ModuleType]) -> pluggy.PluginManager:
    manager = pluggy.PluginManager("opreg")
    manager.add_hookspecs(hookspecs)
    for name, module in modules.items():
        manager.register(module, name)
    manager.check_pending()
    return manager


class Backend:
    """The hooks of one plugin that concern an operator."""

    def __init__(self, name: str, module: ModuleType) -> None:
        self.module = module
        self._hook = _manager({name: module}).hook
        self.settings: tuple[Setting, ...] = tuple(self._hook.opreg_settings() or ())
        for setting in self.settings:
            if hasattr(Settings, setting.name) or not re.fullmatch("[a-z][a-z0-9_]*", setting.name):
                raise ValueError(
                    f'its setting "{setting.name}" needs a lower-case name that the core does not use'
                )

    @property
    def source(self) -> Path:
        """Its package's folder, or its one file."""
        file = Path(self.module.__file__ or "")
        return file.parent if file.name == "__init__.py" else file

    def schema(self) -> Mapping[str, Mapping[str, Any]]:
        return self._hook.opreg_schema() or {}

    def starters(self) -> Mapping[str, Path]:
        return self._hook.opreg_starters() or {}

    def existing(self, folder: Path, settings: Settings, soc: Soc | None) -> Iterable[Existing]:
        return self._hook.opreg_import(folder=folder, settings=settings, soc=soc) or ()

    def defaults(self, document: Document) -> Defaults | None:
        return cast("Defaults | None", self._hook.opreg_defaults(document=document))

    def validate(self, operator: Operator, context: Context) -> list[Problem]:
        return list(self._hook.opreg_validate(operator=operator, context=context) or ())

    def units(self, operator: Operator, variant: Variant, context: Context) -> list[Unit]:
        return list(self._hook.opreg_units(operator=operator, variant=variant, context=context) or ())

    def steps(
        self, operator: Operator, variants: Sequence[Variant], library: str | None, context: Context
    ) -> list[Step]:
        return list(
            self._hook.opreg_steps(operator=operator, variants=variants, library=library, context=context)
            or ()
        )

    def design(self, operator: Operator) -> list[Unit]:
        return list(self._hook.opreg_design(operator=operator) or ())

    def tilings(self, operator: Operator, context: Context) -> list[Mapping[str, Any]]:
        return list(self._hook.opreg_tilings(operator=operator, context=context) or ())

    def export(self, operator: Operator, variant: Variant, context: Context) -> Exportable | None:
        offer = self._hook.opreg_export(operator=operator, variant=variant, context=context)
        return cast("Exportable | None", offer)

    def checks(self, operator: Operator, context: Context) -> Harness:
        return self._hook.opreg_checks(operator=operator, context=context) or Harness()


class Plugins:
    """The installed plugins, and those in the project's backends/ folder. Each is imported when first needed."""

    def __init__(self, root: Path) -> None:
        entry_points = importlib.metadata.entry_points(group="opreg")
        self._loaders: dict[str, Callable[[], ModuleType]] = {each.name: each.load for each in entry_points}
        for file in sorted((root / LOCAL_FOLDER).glob("[A-Za-z]*.py")):
            self._loaders[file.stem] = partial(_import_file, file)
        self._backends: dict[str, Backend] = {}
        self.broken: dict[str, Problem] = {}

    @property
    def names(self) -> list[str]:
        return sorted(self._loaders)

    def backend(self, name: str) -> Backend:
        """Raises UserError, naming the plugin, if it cannot be loaded."""
        if name not in self._backends and name not in self.broken:
            try:
                self._backends[name] = Backend(name, self._loaders[name]())
            except Exception as error:  # a plugin can raise anything, and must not stop the others
                message = f'the plugin "{name}" is broken: {type(error).__name__}: {error}'
                self.broken[name] = Problem(message, remedy="mend it, upgrade it or uninstall it")
        if name in self.broken:
            raise UserError.of([self.broken[name]])
        return self._backends[name]

    @cached_property
    def working(self) -> dict[str, Backend]:
        """Every plugin that loads. The others are noted in `broken`."""
        for name in self.names:
            try:
                self.backend(name)
            except UserError:
                continue
        return dict(self._backends)

    def schemas(self) -> dict[str, Mapping[str, Mapping[str, Any]]]:
        """The keys of each working plugin that has any."""
        return {name: schema for name, each in self.working.items() if (schema := each.schema())}

    @property
    def settings(self) -> dict[str, Setting]:
        """Those that the working plugins add, by name."""
        return {setting.name: setting for each in self.working.values() for setting in each.settings}

    @cached_property
    def hook(self) -> Any:
        """The hooks that go to all plugins."""
        return _manager({name: backend.module for name, backend in self.working.items()}).hook


def _import_file(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"{LOCAL_FOLDER}.{file.stem}", file)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
