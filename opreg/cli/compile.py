"""`opreg compile`: builds any Ascend C program on the host model, from bisheng's own arguments."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from opreg.planning.settings import plugin_settings, project_settings
from opreg.settings import KEYS
from opreg.toolchain.standalone import run_driver


def _is_setting(key: str) -> bool:
    return key in KEYS or (key.isidentifier() and key in plugin_settings(Path.cwd()))


def run_words(words: Sequence[str]) -> int:
    pairs = [word.partition("=") for word in words]
    given = [
        i
        for i, (key, mark, _) in enumerate(pairs)
        if mark and words[i - 1] not in ("-D", "-o") and _is_setting(key)
    ]
    settings = project_settings(Path.cwd(), [pairs[i][::2] for i in given], os.environ)
    rest = [word for i, word in enumerate(words) if i not in given]
    return run_driver([*rest, *settings.cxxflags, *settings.linkflags], settings, check_sides=True)
