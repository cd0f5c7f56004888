"""The operators of an installed wheel."""

from __future__ import annotations

import importlib
import json
import os
from collections.abc import Mapping, Sequence
from functools import cache, partial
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
    package: str, folder: Path, contents: Mapping[str, Any], namespace: str
) -> dict[str, Function]:
    """`contents` is the wheel's manifest."""
    operators = contents["operators"]
    native_files = [folder / path for path in contents["torch_binding"]]

    @cache
    def function(name: str) -> Function:
        manifests = [Manifest.load(build["manifest"], folder) for build in operators[name].values()]
        # The Meta function answers for every SoC, so it gets the build that has the most variants.
        widest = max(manifests, key=lambda each: len(each.variants))
        other = widest.operator.backward
        return Function(
            widest,
            partial(_build_for, manifests),
            namespace,
            (_imported, (package, name)),
            shipped=True,
            backward=function(other) if other in operators else None,
            native_files=native_files,
        )

    return {name: function(name) for name in operators}


def _build_for(manifests: Sequence[Manifest], target: str, soc: str) -> Manifest:
    first, name = manifests[0], manifests[0].operator.name
    by_soc = {each.soc.name.lower(): each for each in manifests}
    with python_errors():
        if target != first.target:
            remedy = f"{'CPU' if target == 'host' else 'NPU'} tensors need a wheel built with target={target}"
            raise UserError(f"{name} was built for target={first.target}", remedy=remedy)
        soc = soc or (_device_soc(first) if target == "npu" else os.environ.get("OPREG_SOC", ""))
        if soc and soc.lower() not in by_soc:
            known = [each.soc.name for each in manifests]
            raise UserError(f"{name} was not built for {soc}", remedy=suggest(soc, known))
        return by_soc.get(soc.lower(), first)


def _imported(package: str, name: str) -> Function:
    function: Function = getattr(importlib.import_module(package), name)
    return function


def _device_soc(manifest: Manifest) -> str:
    acl = Acl(manifest)
    acl.start()
    return "" if acl.modelled else acl.soc_name()
