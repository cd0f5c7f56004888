"""`opreg.load`: build an operator of the current project if need be, and give it as a function."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from opreg.errors import UserError, error_text
from opreg.planning.settings import project_settings
from opreg.runtime.function import Function
from opreg.runtime.manifest import Manifest
from opreg.runtime.native_files import SWITCH
from opreg.runtime.signature import SHARED_NAMESPACE
from opreg.scons.child import build_operator, build_with_backward
from opreg.settings import Settings, project_root
from opreg.toolchain.torch_binding import native_binding


def load_function(
    name: str, project: str | os.PathLike[str] | None, arguments: Mapping[str, Any]
) -> Function:
    """Raises UserError for a bad setting or registry file, or a failed build."""
    words = [
        (key, ",".join(map(str, v)) if isinstance(v, list | tuple) else str(v))
        for key, v in arguments.items()
    ]
    root = project_root() if project is None else Path(project).expanduser().resolve()
    settings = project_settings(root, words, dict(os.environ))
    built = build_with_backward(settings, name)
    try:
        native_files = native_binding(settings, built[name].target)
    except UserError as error:
        remedy = f"so the slower Python binding is used; {SWITCH}=1 chooses that without this warning"
        warnings.warn(f"{error_text(error)}\n{remedy}", RuntimeWarning, stacklevel=3)
        native_files = []
    return _function(name, built, settings, dict(words), native_files)


def _function(
    name: str,
    built: Mapping[str, Manifest],
    settings: Settings,
    arguments: Mapping[str, str],
    native_files: Sequence[Path],
) -> Function:
    manifest = built[name]

    def build_for(target: str, soc: str) -> Manifest:
        if target == manifest.target and soc.lower() in ("", manifest.soc.name.lower()):
            return manifest
        other = build_operator(settings._replace(target=target, soc=soc or manifest.soc.name), name)
        if other.operator.document.data != manifest.operator.document.data:
            raise RuntimeError(
                f"{name} needs a build for target={target}, but its file has changed; load it again"
            )
        return other

    other = manifest.operator.backward
    backward = (
        _function(other, built, settings, arguments, native_files) if other and other in built else None
    )
    recipe = (load_function, (name, settings.root, arguments))
    namespace = settings.namespace or SHARED_NAMESPACE
    function = Function(manifest, build_for, namespace, recipe, backward=backward, native_files=native_files)
    function.hold()
    return function
