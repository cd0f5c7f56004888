"""Ahead-of-time builds: a real TileLang lowers each kernel, and bisheng compiles what the fork made."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from opreg.backend import ABI_INCLUDE, cpp_expression, cpp_name, under_fixture
from opreg.errors import UnsupportedError
from opreg.expressions import Expression
from opreg.hardware import MAX_BLOCKS
from opreg.hookspecs import Context
from opreg.model import Operator, Variant
from opreg.plan import Flags, Step, Unit

from . import handwritten, installs
from .dialect import is_fully_supported, platform
from .generate import Script
from .generate.formula import RowScript
from .generate.interface import Quantity
from .generate.matmul import CubeScript
from .generate.script import script_name

HERE = Path(__file__).parent
DATA = HERE / "templates/data.json.j2"

_LOWERING = tuple(str(HERE / "lowering" / name) for name in ("lower.py", "scripts.py", "entry.cpp.j2"))
_FIRST_CANN = (8, 3)

# tilelang/jit/adapter/libgen.py, less what every Ascend C unit gets.
_DEFINES = ("BACKEND_HYBM",)
_OPTIONS = ("-Wno-macro-redefined", "-Wno-ignored-attributes", "-Wno-non-c-typedef-for-linkage")
_CANN_INCLUDES = (
    "include/experiment/msprof",
    "include/experiment/runtime",
    "pkg_inc",
    "pkg_inc/runtime",
    "pkg_inc/profiling",
)
_THIRD_PARTY = ("catlass/include", "shmem/include", "shmem/src/device")
_LIBRARIES = ("runtime", "ascendcl", "m", "tiling_api", "platform", "c_sec", "dl")


def _lower(
    title: str, install: installs.Install | None, request: str, script: str, output: str, context: Context
) -> Step:
    """Without an install, the mock lowers it."""
    if not install:
        mock = (str(HERE / "mock_fork.py"), str(HERE / "templates/mock.cpp.j2"))
        command = (sys.executable, "-m", f"{__package__}.mock_fork", request, output)
        return Step(f"{title} (mock)", command, (request, script, *_LOWERING, *mock), (output,))
    environ = context.settings.environ
    variables = {
        **(context.toolchain.runtime(context.soc)[1] if install.dialect == installs.FORK else {}),
        "PYTHONPATH": ":".join(filter(None, [str(install.package.parent), environ.get("PYTHONPATH")])),
        "TILELANG_CACHE_DIR": f"{context.folder}/tilelang-cache",
    }
    variables.pop("LD_PRELOAD", None)
    argv = (install.python, _LOWERING[0], request, output)
    return Step(
        title,
        argv,
        (request, script, *_LOWERING),
        (output,),
        environment=variables,
        identity=install.identity,
        cost=10,
    )


def _request(script: Script, dialect: str, path: str, symbol: str, block: dict[str, int]) -> dict[str, Any]:
    interface = script.interface
    results = [view.name for view in interface.results]
    return {
        "dialect": dialect,
        "script": path,
        "entry": "kernel",
        "symbol": symbol,
        "platform": platform(script.soc),
        "constants": block,
        "symbols": {name: name for name in interface.sizes},
        "inputs": [view.name for view in interface.views if view.name not in results],
        "outputs": results,
        "values": [*interface.sizes, *interface.scalars],
    }


def mainline(script: Script, blocks: dict[str, int], context: Context) -> tuple[Unit, Step | None]:
    """The request, and the step that lowers it if mainline is installed."""
    name = script_name(script.operator, script.variant, "mainline")
    path, stem = f"{context.folder}/{name}", name.removesuffix(".py")
    request = _request(script, installs.MAINLINE, path, f"tl_{script.variant.name}", blocks)
    unit = Unit(f"{stem}.json", DATA, {"data": request})
    if not (install := installs.find(context, installs.MAINLINE)):
        return unit, None
    files = f"{context.folder}/{unit.name}", path, f"{context.folder}/{stem}.asc"
    return unit, _lower(f"lower {script.variant.name} with mainline TileLang", install, *files, context)


def _in_cpp(size: str) -> str:
    return size if size.isdecimal() else cpp_name(size)


class DeviceBuild:
    """One variant, for a target of CANN's. It has a kernel for each of its blocks. Raises UnsupportedError."""

    def __init__(self, operator: Operator, variant: Variant, script: Script | None, context: Context) -> None:
        self.operator, self.variant, self.script, self.context = operator, variant, script, context
        self.toolkit: Any = getattr(context.toolchain, "toolkit", None)
        self.install = self._install()
        self.folder = f"{context.folder}/{variant.name}"
        self.quantities: list[Quantity] = []
        if script:
            self.quantities = [*script.interface.sizes.values(), *script.interface.scalars.values()]
            path = f"{context.folder}/{script_name(operator, variant)}"
            self.requests = [
                _request(
                    script,
                    installs.FORK,
                    path,
                    f"tl_{variant.name}_{'x'.join(map(str, block))}",
                    dict(zip(script.block_names, block, strict=True)),
                )
                for block in script.blocks
            ]
        else:
            self.requests = [self._handwritten()]

    def _install(self) -> installs.Install | None:
        context = self.context
        if not is_fully_supported(context.soc):
            raise UnsupportedError(
                f"TileLang kernels are not linked for {context.soc.name}; target=host lowers them"
            )
        if context.toolchain.target == "cann-cpu":
            raise UnsupportedError("TileLang has no CPU run mode; target=host interprets it")
        if self.toolkit and self.toolkit.version.series < _FIRST_CANN:
            raise UnsupportedError(
                f"TileLang-Ascend needs CANN 8.3 or later, and this is {context.toolchain.release}"
            )
        if under_fixture(context.toolchain):
            return None
        if not (install := installs.find(context, installs.FORK)):
            other = "; the one installed is mainline" * bool(installs.find(context, installs.MAINLINE))
            raise UnsupportedError(
                f"it needs tile-ai/tilelang-ascend{other}: name its Python with tilelang=, or use target=host"
            )
        return install

    def _handwritten(self) -> dict[str, Any]:
        operator, soc = self.operator, self.context.soc
        facts = handwritten.describe(operator, self.variant, self.context.root)
        types = handwritten.dtype_names(self.variant)
        fixed = operator.built_in_values(soc)
        kinds = {attr.name: attr.type for attr in operator.attrs if attr.type in ("int", "bool", "float")}
        named = {name: Expression.parse(name) for name in (*operator.dimensions, *kinds)}
        constants, symbols = {}, {}
        for key, text in facts["args"].items():
            expression = Expression.parse(text)
            if text in types or not (expression.tensors or set(expression.names) - set(fixed)):
                constants[key] = types.get(text) or expression.evaluate(fixed)
            elif baked := [attr.name for attr in operator.attrs if attr.name in expression.names]:
                raise UnsupportedError(
                    f"the attr {baked[0]} would be compiled in: make it a scalar parameter of the prim_func"
                )
            else:
                symbols[key] = text if text in named else f"size{len(named)}"
                named[symbols[key]] = expression
        self.quantities = [
            Quantity(
                name,
                "float32" if kinds.get(name) == "float" else "int32",
                "",
                cpp_expression(each),
                each.text,
            )
            for name, each in named.items()
        ]
        return {
            **{key: facts[key] for key in ("script", "entry")},
            "dialect": installs.FORK,
            "symbol": f"tl_{self.variant.name}",
            "platform": platform(soc),
            "constants": constants,
            "symbols": symbols,
            "inputs": [tensor.name for tensor in operator.inputs],
            "outputs": [tensor.name for tensor in operator.outputs],
            "values": list(named),
        }

    def _limits(self) -> Iterator[tuple[str, str]]:
        """What the script's `plan` refuses."""
        counts = [f"args.{cpp_name(tensor.name)}.Numel()" for tensor in self.operator.tensors]
        counts += [f"llabs({cpp_name(each.name)})" for each in self.quantities if each.type == "int32"]
        yield f"opreg::Max({', '.join(counts)}) > INT32_MAX", "TileLang counts in 32 bits"
        for call in dict.fromkeys(
            each.cpp.partition(".values")[0] for each in self.quantities if ".values" in each.cpp
        ):
            yield f"{call}.count > Runs::kMost", "an input broadcasts in too many separate places"
        if isinstance(self.script, CubeScript):
            sides = zip(self.script.product.sizes[:2], self.script.blocks[0], strict=False)
            grid = [*map(_in_cpp, self.script.batch)]
            grid += [f"opreg::CeilDiv({_in_cpp(size)}, {block})" for size, block in sides]
            yield f"{' * '.join(grid)} > {MAX_BLOCKS}", f"a launch has at most {MAX_BLOCKS} blocks"

    def units(self) -> Iterator[Unit]:
        for request in self.requests:
            yield Unit(f"{self.variant.name}/{request['symbol']}.json", DATA, {"data": request})
        views = self.script.interface.views if self.script else []
        views.sort(key=lambda view: bool(self.script and view in self.script.interface.results))
        ladder = self.script if isinstance(self.script, RowScript) and self.script.blocks[1:] else None
        context = {
            "symbols": [request["symbol"] for request in self.requests],
            "quantities": self.quantities,
            "limits": list(self._limits()),
            "tensors": [view.tensor for view in views] or [tensor.name for tensor in self.operator.tensors],
            "copies": [(at, view.tensor, view.dtype.size) for at, view in enumerate(views) if view.is_copy],
            "width": ladder and next(each.cpp for each in self.quantities if each.name == ladder.width),
            "widths": ladder and [block[-1] for block in ladder.blocks],
        }
        objects = tuple(f"{self.folder}/{request['symbol']}.o" for request in self.requests)
        flags = Flags(
            includes=(str(HERE / "include"),), libraries=objects + _LIBRARIES, cores=("cube", "vector")
        )
        yield Unit(f"{self.variant.name}.cpp", HERE / "templates/launch.cpp.j2", context, "host", flags)

    def steps(self) -> Iterator[Step]:
        folders = [self.toolkit.root / name for name in _CANN_INCLUDES] if self.toolkit else []
        if self.install:
            folders += [self.install.beside("3rdparty") / name for name in _THIRD_PARTY]
            folders.append(
                Path(self.context.settings.environ.get("TL_TEMPLATE_PATH") or self.install.beside("src"))
            )
        includes = (str(ABI_INCLUDE), *(str(folder) for folder in folders if folder.is_dir()))
        flags = Flags(defines=_DEFINES, includes=includes, options=_OPTIONS, cores=("cube", "vector"))
        for request in self.requests:
            stem, label = f"{self.folder}/{request['symbol']}", request["symbol"].removeprefix("tl_")
            yield _lower(
                f"lower {label}", self.install, f"{stem}.json", request["script"], f"{stem}.asc", self.context
            )
            step = self.context.toolchain.compile(
                f"{stem}.asc", f"{stem}.o", self.context.soc, flags, device=True
            )
            yield replace(step, title=f"compile {label}")
