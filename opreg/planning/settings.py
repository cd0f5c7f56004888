"""A project's settings, its plugins' included. Every build imports this, and few need the plugins for it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from opreg.settings import Setting, Settings, read_settings


def project_settings(
    root: Path, arguments: Iterable[tuple[str, str]], environ: Mapping[str, str]
) -> Settings:
    """Raises UserError for a setting that neither the core nor a plugin knows, or for a bad value."""
    return read_settings(root, arguments, environ, partial(plugin_settings, root))


def plugin_settings(root: Path) -> Mapping[str, Setting]:
    from opreg.planning.plugins import Plugins

    return Plugins(root).settings
