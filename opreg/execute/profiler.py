"""Where a toolkit keeps msprof."""

from __future__ import annotations

import os
from pathlib import Path


def profiler_folders(root: Path, machine: str) -> list[Path]:
    """`root` is what set_env.sh calls ASCEND_HOME_PATH."""
    return [root / "tools/profiler/bin", root / "bin", root / f"{machine}-linux/bin"]


def find_profiler(root: Path) -> Path | None:
    places = [folder / "msprof" for folder in profiler_folders(root, os.uname().machine)]
    return next((place for place in places if place.is_file()), None)
