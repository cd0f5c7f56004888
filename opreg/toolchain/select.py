"""From the settings to the one toolchain of a build."""

from __future__ import annotations

from opreg.errors import UserError
from opreg.settings import Settings
from opreg.toolchain.base import Toolchain
from opreg.toolchain.discover import candidates, choose_toolkit, prefixes


def select_toolchain(settings: Settings) -> Toolchain:
    """Raises UserError if the target cannot be had. Only `auto` ever settles for the host."""
    if settings.target == "host":
        return _host(settings, "target=host")
    toolkit, why = choose_toolkit(settings)
    if toolkit:
        from opreg.toolchain.cann import CannToolchain

        return CannToolchain(settings, toolkit, why)
    if settings.target == "auto":
        return _host(settings, why)
    for candidate in candidates(settings.environ):
        if isinstance(candidate.outcome, UserError):
            raise candidate.outcome
    raise UserError(
        f"target={settings.target} needs a CANN toolkit, and none was found",
        remedy=f"looked at ASCEND_HOME_PATH and in {', '.join(map(str, prefixes(settings.environ)))}\n"
        "name one with cann=PATH, or build for the host model with target=host",
    )


def _host(settings: Settings, reason: str) -> Toolchain:
    from opreg.toolchain.host import HostToolchain

    return HostToolchain(settings, reason)
