"""opreg: every variant of an Ascend NPU operator, from one YAML file."""

from __future__ import annotations

from collections.abc import Iterable

TYPE_CHECKING = False  # importing typing would slow every build
if TYPE_CHECKING:
    from os import PathLike

    from opreg.runtime.function import Function


def build(own_settings: Iterable[str] = ()) -> None:
    """Add opreg's aliases to the SConstruct that calls this.

    `own_settings` names the `key=value` arguments that the SConstruct reads itself, so that they are not
    refused as unknown.
    """
    from opreg.scons.entry import declare

    declare(frozenset(own_settings))


def load(name: str, *, project: str | PathLike[str] | None = None, **settings: object) -> Function:
    """An operator as a function for NumPy arrays and torch tensors. It is built first, if need be.

    With torch installed, it also becomes `torch.ops.opreg.NAME`. `project` defaults to the one that holds the
    current folder, and `settings` are those of scons, such as `dtype="float16"` or `namespace="my_ops"`.
    """
    from opreg.binding import load_function

    return load_function(name, project, settings)
