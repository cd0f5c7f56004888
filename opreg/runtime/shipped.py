"""The operators of an installed wheel."""

from __future__ import annotations

import importlib
import json
import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import UserError, suggest
from .acl import Acl
from .calling import python_errors
from .function import Function
from .manifest import Manifest

CONTENTS = "manifest.json"


def read_contents(folder: Path) -> dict[str, Any]:
    """What each operator was built with, and what evidence it has."""
    return dict(json.loads((folder / CONTENTS).read_bytes()))


def shipped_functions(
    package: str, folder: Path, operators: Mapping[str, Any], namespace: str
) -> dict[str, Function]:
    """`operators` are the entries of the wheel's manifest, by name and SoC."""

    @cache
    def find(name: str) -> Function:
        return _function(package, folder, name, operators, namespace, find)

    return {name: find(name) for name in operators}


def _function(
    package: str,
    folder: Path,
    name: str,
    operators: Mapping[str, Any],
    namespace: str,
    find: Callable[[str], Function],
) -> Function:
    builds = operators[name]
    manifests = {soc.lower(): Manifest.load(build["manifest"], folder) for soc, build in builds.items()}
    first = next(iter(manifests.values()))

    def build_for(target: str, soc: str) -> Manifest:
        with python_errors():
            if target != first.target:
                remedy = (
                    f"{'CPU' if target == 'host' else 'NPU'} tensors need a wheel built with target={target}"
                )
                raise UserError(f"{name} was built for target={first.target}", remedy=remedy)
            soc = soc or (_device_soc(first) if target == "npu" else os.environ.get("OPREG_SOC", ""))
            if soc and soc.lower() not in manifests:
                raise UserError(f"{name} was not built for {soc}", remedy=suggest(soc, builds))
            return manifests.get(soc.lower(), first)

    # The Meta function answers for every SoC, so it gets the build that has the most variants.
    widest = max(manifests.values(), key=lambda each: len(each.variants))
    other = widest.operator.backward
    backward = find(other) if other and other in operators else None
    return Function(
        widest, build_for, namespace, (_imported, (package, name)), shipped=True, backward=backward
    )


def _imported(package: str, name: str) -> Function:
    function: Function = getattr(importlib.import_module(package), name)
    return function


def _device_soc(manifest: Manifest) -> str:
    acl = Acl(manifest)
    acl.start()
    return "" if acl.modelled else acl.soc_name()
