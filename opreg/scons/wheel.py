"""The aliases `wheel`, `install` and `package`.

They run scons themselves, once per SoC, so this build declares nothing else and takes no lock.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import SCons.Script

from opreg.errors import UserError
from opreg.outputs.export.package import package
from opreg.outputs.install import install
from opreg.outputs.wheel import build_wheel
from opreg.scons.child import run_scons
from opreg.scons.nodes import Graph
from opreg.settings import Settings

_PRODUCTS = {
    "wheel": (build_wheel, "check, then pack a wheel"),
    "install": (install, "check, then install"),
    "package": (package, "export, then make CANN packages"),
}


def declare_shipping(env: Any, settings: Settings, goals: Sequence[str]) -> None:
    products = [goal for goal in _PRODUCTS if goal in goals]

    def ship() -> bool:
        options = [goal for goal in goals if goal not in _PRODUCTS]
        if (jobs := SCons.Script.GetOption("num_jobs")) > 1:
            options.append(f"-j{jobs}")
        if SCons.Script.GetOption("keep_going"):
            options.append("-k")
        try:
            for product in products:
                _PRODUCTS[product][0](settings, run_scons, options)
        except UserError as error:
            print(error, file=sys.stderr)
            return False
        return True

    graph = Graph(env)
    shown = "; ".join(_PRODUCTS[product][1] for product in products)
    node = graph.add(
        [f"{settings.state_dir}/wheel"], ship, [], shown if SCons.Script.GetOption("no_exec") else ""
    )
    for product in products:
        graph.alias(product, [node])
