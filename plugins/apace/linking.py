"""The end of an operator's link line, the check after the link, and the libraries that the host links."""

from __future__ import annotations

import platform
import sys
from dataclasses import replace
from pathlib import Path

from opreg.backend import on_host_model
from opreg.errors import UnsupportedError
from opreg.hookspecs import Context
from opreg.plan import Flags, Step

STANDIN = Path(__file__).with_name("standin")

_SYSTEM = ("dl", "stdc++")
_LIBRARIES = ("dl", "platform", "tiling_api", "ascendcl", "runtime", "hccl", "stdc++")
# The first is a link to the second, in a toolkit that has both.
FRAMEWORKS = ("hccl_fwk", "hcomm")


def link_flags(context: Context) -> Flags:
    """Raises UnsupportedError for a toolkit without HCCL's framework library.

    HCCL declares its functions weak, so a linker that drops unneeded libraries would drop this one.
    """
    last = (
        *(f"-l{name}" for name in _LIBRARIES),
        "-Wl,--no-as-needed",
        f"-l{_framework(context)}",
        "-Wl,--as-needed",
    )
    if not on_host_model(context.toolchain):
        return Flags(link_last=last)
    # A filtered build puts its library one folder further down. The old kind of search path comes before
    # LD_LIBRARY_PATH, where a toolkit may have libraries of the stand-in's names.
    search = ("-Wl,--disable-new-dtags", "-Wl,-rpath,$ORIGIN/lib:$ORIGIN/../lib")
    return Flags(library_dirs=(_folder(context),), link_last=(*search, *last))


def steps(library: str, context: Context) -> list[Step]:
    script = str(Path(__file__).with_name("needed.py"))
    argv = (sys.executable, "-m", f"{__package__}.needed", library, f"{library}.needed", *FRAMEWORKS)
    check = Step(
        f"check the link of {Path(library).name}", argv, (library, script), (f"{library}.needed",), cost=0.1
    )
    return [*_standin_libraries(context), check] if on_host_model(context.toolchain) else [check]


def _framework(context: Context) -> str:
    root = context.toolchain.roots.get("cann")
    if not root:
        return FRAMEWORKS[0]
    folders = [f"{root}/lib64", f"{root}/{platform.machine()}-linux/lib64"]
    for name in FRAMEWORKS:
        if any(context.exists(f"{folder}/lib{name}.so") for folder in folders):
            return name
    raise UnsupportedError(
        f"{folders[0]} has neither libhccl_fwk.so nor libhcomm.so: install CANN's hcomm package"
    )


def _folder(context: Context) -> str:
    return f"{context.folder}/lib"


def _standin_libraries(context: Context) -> list[Step]:
    """The framework library holds the stand-in for HCCL. The others are empty, as the host model has their content."""
    toolchain, soc = context.toolchain, context.soc
    empty = [name for name in _LIBRARIES if name not in _SYSTEM] if toolchain.target == "host" else []
    found = []
    for source, names in (("hccl", [_framework(context)]), ("empty", empty)):
        if names:
            output = f"{context.folder}/obj/standin_{source}.o"
            flags = Flags(includes=(str(STANDIN),))
            compiling = toolchain.compile(str(STANDIN / f"{source}.cpp"), output, soc, flags, device=False)
            found.append(replace(compiling, title=f"compile the stand-in's {source}.cpp"))
            found += [
                toolchain.link([output], f"{_folder(context)}/lib{name}.so", soc, Flags()) for name in names
            ]
    return found
