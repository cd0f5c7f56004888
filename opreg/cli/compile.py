"""`opreg compile`: builds any Ascend C program on the host model, from bisheng's own arguments."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from opreg.hardware import DEFAULT_SOCS
from opreg.planning.settings import plugin_settings, project_settings
from opreg.settings import KEYS
from opreg.toolchain.standalone import run_driver

SUMMARY = "build an Ascend C program on the host model, from bisheng's arguments"

_USAGE = """usage: opreg compile ARGS... [soc=NAME] [cxx=COMPILER]

Takes bisheng's arguments:
  opreg compile add.asc -o add --npu-arch=dav-2201            a program
  opreg compile -c add.asc -o add.o --npu-arch=dav-2201       an object; -shared and -lib give libraries
  opreg compile add.o main.cpp -o add                         a program from objects and host sources

dav-2201 models {} and dav-3510 {}, unless soc= or --npu-soc= names another part."""


def _is_setting(key: str) -> bool:
    return key in KEYS or (key.isidentifier() and key in plugin_settings(Path.cwd()))


def main(words: Sequence[str]) -> int:
    if not words or "-h" in words or "--help" in words:
        print(_USAGE.format(*(soc.name for soc in DEFAULT_SOCS)))
        return 0 if words else 2
    pairs = [word.partition("=") for word in words]
    given = [
        i
        for i, (key, mark, _) in enumerate(pairs)
        if mark and words[i - 1] not in ("-D", "-o") and _is_setting(key)
    ]
    settings = project_settings(Path.cwd(), [pairs[i][::2] for i in given], os.environ)
    rest = [word for i, word in enumerate(words) if i not in given]
    return run_driver([*rest, *settings.cxxflags, *settings.linkflags], settings)
