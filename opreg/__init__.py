"""opreg: every variant of an Ascend NPU operator, from one YAML file."""

from __future__ import annotations

from collections.abc import Iterable


def build(own_settings: Iterable[str] = ()) -> None:
    """Add opreg's aliases to the SConstruct that calls this.

    `own_settings` names the `key=value` arguments that the SConstruct reads itself, so that they are not
    refused as unknown.
    """
    from opreg.scons.entry import declare

    declare(frozenset(own_settings))
