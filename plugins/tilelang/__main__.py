"""`python -m opreg_plugins.tilelang SCRIPT [ARGS...]` runs a TileLang-Ascend script on the interpreter."""

from __future__ import annotations

import argparse
import importlib.util
import runpy
import sys
from pathlib import Path

from opreg.errors import Location, UserError
from opreg.hardware import DEFAULT_SOCS, find_soc

from .interpreter import package
from .interpreter.faults import located
from .interpreter.machine import Machine


def _run(script: Path, arguments: list[str], machine: Machine) -> None:
    if not script.is_file():
        raise UserError(f"there is no file {script}", remedy="give the path of a TileLang-Ascend script")
    if b"torch" in script.read_bytes() and importlib.util.find_spec("torch"):
        from .interpreter import torch_host

        torch_host.install(machine.soc)
    print(f"opreg: interpreting on a model of {machine.soc.name}; nothing runs on an NPU", file=sys.stderr)
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.resolve().parent))
    try:
        with package.installed(machine):
            runpy.run_path(str(script), run_name="__main__")
    except SyntaxError as error:
        raise UserError(
            error.msg, Location(error.filename or str(script), error.lineno or 1, error.offset or 1)
        ) from None
    except ImportError as error:
        problem = located(error, str(script)).problems[0]
        ours = (error.name or "").startswith(("tilelang", "tvm"))
        remedy = "the interpreter does not model this part of TileLang" if ours else "install it"
        raise UserError(str(error), problem.location, remedy) from None


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m opreg_plugins.tilelang", description=__doc__)
    parser.add_argument(
        "--soc", default=DEFAULT_SOCS[0].name, help="the chip to model (default: %(default)s)"
    )
    parser.add_argument("--strict", action="store_true", help="make warnings errors, as the checks do")
    parser.add_argument("script", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed to the script")
    options = parser.parse_args()
    try:
        _run(options.script, options.arguments, Machine(find_soc(options.soc), options.strict))
    except UserError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
