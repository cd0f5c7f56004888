"""The host model's headers, precompiled once for each set of flags and kept in the user's cache.

A unit compiles to the same bytes with or without them, so they are in no signature, and each machine makes its own.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shutil
import subprocess
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opreg.files.depfile import parse_depfile
from opreg.files.kept import checksum_of, keep, kept
from opreg.hostmodel import MODEL_INCLUDE

KEPT = 16  # sets of flags; each takes 12 MB with GCC
_TICK = 20_000_000  # nanoseconds; a file's time can lag the clock by a scheduler tick
_COARSE_TICK = 2_000_000_000  # for file systems that keep whole seconds
_FOLDER_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter")
_FOLDER_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")
# Options that name no file. With -g, the object would differ from one compiled plainly.
_HARMLESS = r"-w|-pedantic|-std=\S+|-[Wm][\w=+.-]+|-f(?!profile|test-|module|pch|time-|no-pch)[\w+-]+"
_WORD = rb"\w+"

Status = tuple[int, int, int, int] | None


class Recipe(NamedTuple):
    """The user's options go between `command` and `flags`."""

    command: Sequence[str]
    flags: Sequence[str]
    headers: Sequence[str]  # from the model's include folder
    clang: bool


class Precompiled(NamedTuple):
    """One set of flags, with the headers compiled for it."""

    key: str
    header: str  # includes the model's; the compiler's form lies beside it. Empty if there can be none.
    read: list[str]
    words: str  # every word in the files read, between spaces
    statuses: dict[str, Status]
    checksum: bytes  # of the compiler's form, which the compiler trusts

    def options(self, *, clang: bool) -> list[str]:
        """They make the compile fail if the compiler refuses the file."""
        if clang:
            return ["-include-pch", f"{self.header}.gch"]
        return ["-Werror=invalid-pch", "-include", self.header]

    def discard(self) -> None:
        shutil.rmtree(Path(self.header).parent, ignore_errors=True)


def find_precompiled(recipe: Recipe, options: Sequence[str]) -> Precompiled | None:
    """The headers as a unit with these options would compile them, made if need be. None means: compile plainly."""
    folders = [each for name in _FOLDER_VARIABLES for each in os.environ.get(name, "").split(":") if each]
    macros, others = [], []
    rest = iter(options)
    for option in rest:
        if option in _FOLDER_OPTIONS:
            folders.append(next(rest))
        elif option in ("-D", "-U"):
            macros.append(option + next(rest))
        elif re.fullmatch(_HARMLESS, option):
            others.append(option)
        else:
            return None
    try:
        found = _obtain(recipe, others)
        # Most of a user's macros mean nothing to the headers, and units that differ only in those share one file.
        if found and any(_bears_on(found, macro) for macro in macros):
            found = _obtain(recipe, [*others, *macros])
        return found if found and not _shadowed(found.read, folders) else None
    except OSError:
        return None


def _bears_on(found: Precompiled, macro: str) -> bool:
    """The C library pastes together names that start with an underscore."""
    name = re.split(r"\W", macro[2:])[0]
    return macro.startswith(("-U", "-D_")) or f" {name} " in found.words


def _shadowed(read: Sequence[str], folders: Iterable[str]) -> bool:
    """Whether a user's include folder holds a file that could be found in place of one that was read."""
    paths = [path.split("/") for path in read]
    for folder in folders:
        names = set(os.listdir(folder)) if Path(folder).is_dir() else set()  # noqa: PTH208
        ends = (parts[at:] for parts in paths for at, part in enumerate(parts) if part in names)
        if any(os.path.isfile("/".join([folder, *end])) for end in ends):  # noqa: PTH113
            return True
    return False


def _obtain(recipe: Recipe, options: Sequence[str]) -> Precompiled | None:
    programs = [shutil.which(word) for word in recipe.command if not word.startswith("-")]
    variables = [os.environ.get(name) for name in (*_FOLDER_VARIABLES, "COMPILER_PATH")]
    key = repr(
        (recipe, options, str(MODEL_INCLUDE), variables, programs, list(map(_status, filter(None, programs))))
    )
    base = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    # The index holds the whole key, so two that share a folder only take turns.
    folder = base.absolute() / "opreg/headers" / f"{zlib.crc32(key.encode()):08x}"
    found = _load(folder, key)
    if found is None:
        with _locked(folder):
            found = _load(folder, key) or _make(folder, key, recipe, options)
        _trim(folder.parent)
    with contextlib.suppress(OSError):
        os.utime(folder)
    return found if found and found.header else None


def _load(folder: Path, key: str) -> Precompiled | None:
    try:
        found = Precompiled(*kept(folder / "index"))
        current = found.key == key and all(_status(path) == was for path, was in found.statuses.items())
        if current and found.header:
            current = checksum_of(Path(f"{found.header}.gch")) == found.checksum
    except (OSError, TypeError):
        return None
    return found if current else None


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """filelock is out of reach, as the driver starts without `site`."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _make(folder: Path, key: str, recipe: Recipe, options: Sequence[str]) -> Precompiled | None:
    for old in folder.iterdir():
        if old.name != "lock":
            old.unlink(missing_ok=True)
    # A new name each time, so that the orphan of a killed build cannot write over a later file.
    header = folder / f"{os.urandom(6).hex()}.h"
    output, depfile = Path(f"{header}.gch"), Path(f"{header}.d")
    header.write_text("".join(f"#include <{name}>\n" for name in recipe.headers), encoding="utf-8")
    began = time.time_ns()
    words = [*(["-Xclang", "-fno-pch-timestamp"] if recipe.clang else []), "-MD", "-MF", str(depfile)]
    words += [f"-I{MODEL_INCLUDE}", "-x", "c++-header", str(header), "-c", "-o", str(output)]
    done = subprocess.run(
        [*recipe.command, *options, *recipe.flags, *words], capture_output=True, check=False
    )
    if done.returncode:
        return None
    listed = parse_depfile(os.fsdecode(depfile.read_bytes())) if depfile.exists() else []
    read = [path for path in listed if path != str(header)]
    # A folder's status tells of a new header, which could shadow another or answer a __has_include.
    statuses = {
        path: _status(path) for path in (*read, str(MODEL_INCLUDE), *(str(Path(p).parent) for p in read))
    }
    text = b" ".join(Path(path).read_bytes() for path in read)
    for path, status in statuses.items():
        tick = _TICK if status and status[0] % 10**9 else _COARSE_TICK
        if status is None or status[0] > began - tick or not path.startswith("/"):
            return None
    # A warning about the headers belongs in the log of each unit.
    usable = read and output.exists() and not done.stdout and not done.stderr
    found = Precompiled(
        key,
        str(header) if usable else "",
        read,
        f" {b' '.join(set(re.findall(_WORD, text))).decode()} ",
        statuses | {str(path): _status(str(path)) for path in (header, output)},
        checksum_of(output) if usable else b"",
    )
    keep(folder / "index", tuple(found))
    return found


def _trim(cache: Path) -> None:
    used = {folder: status[1] for folder in cache.iterdir() if (status := _status(str(folder)))}
    for folder in sorted(used, key=used.__getitem__)[:-KEPT]:
        shutil.rmtree(folder, ignore_errors=True)


def _status(path: str) -> Status:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
