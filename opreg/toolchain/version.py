"""CANN's release names, and the files that hold them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opreg.errors import UserError

_NAME = re.compile(r"(\d{1,3})\.(\d{1,3})((?:[._-][A-Za-z0-9]{1,16}){0,5})", re.ASCII)
_HEAD = 65536  # a version file is a few hundred bytes


class Version(NamedTuple):
    """A release name, such as 8.2.RC1.alpha002 or 9.0.0-beta.2. Not all are PEP 440."""

    name: str
    series: tuple[int, int]
    rest: tuple[str, ...]  # the words and numbers after the series, in lower case

    @classmethod
    def parse(cls, text: str) -> Version | None:
        if not (match := _NAME.fullmatch(text)):
            return None
        rest = tuple(word.lstrip("0") or "0" for word in re.findall(r"\d+|[a-z]+", match[3].lower()))
        return cls(text, (int(match[1]), int(match[2])), rest)

    @property
    def order(self) -> tuple[tuple[int, int], list[tuple[int, int, str]]]:
        """Sorts oldest first: a word marks a release ahead of the one without it, and T builds precede RC."""
        parts = [(2, int(word), "") if word.isdecimal() else (0, word != "t", word) for word in self.rest]
        return self.series, [*parts, (1, 0, "")]

    def starts_with(self, other: Version) -> bool:
        return self.series == other.series and self.rest[: len(other.rest)] == other.rest


def version_files(root: Path, machine: str) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Each file that may name a toolkit's release, best first, with the keys to try."""
    for name in ("ascend_toolkit_install.info", "ascend_all_cann_install.info"):
        yield root / f"{machine}-linux" / name, ("version",)
    yield root / "version.cfg", ("toolkit_running_version",)
    # In 8.x `Version` is an inner number (7.7.0.1.238 is 8.1.RC1), and `version_dir` the release.
    for package in ("share/info/asc-devkit", "share/info/bisheng-compiler", "share/info/runtime", "compiler"):
        yield root / package / "version.info", ("version_dir", "version")
    yield root / "include/version/asc_devkit_version.h", ("asc_devkit_version_str",)


def read_version(root: Path, machine: str) -> tuple[Version, Path]:
    """The toolkit's release, and the file that says so. Raises UserError."""
    faults = []
    for path, keys in version_files(root, machine):
        try:
            values = _values(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            faults.append(f"{path}: {error.strerror}")
            continue
        # MindStudio's tools have a version.info too, with numbers of their own.
        if values.get("name", "").startswith("mindstudio"):
            faults.append(f"{path} describes {values['name']}, not CANN")
            continue
        # version.cfg has [inner number:release].
        texts = [values[key].strip("[]").rpartition(":")[2] for key in keys if key in values]
        if version := next(filter(None, map(Version.parse, texts)), None):
            return version, path
        faults.append(
            f'{path}: "{texts[-1][:40]}" is not a release name' if texts else f"{path} has no version"
        )
    expected = next(version_files(root, machine))[0]
    remedy = f"install the toolkit again, or write a line such as version=8.5.0 in {expected}"
    raise UserError(f"cannot read the CANN version of {root}", remedy="\n".join([*faults, remedy]))


def _values(path: Path) -> dict[str, str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(_HEAD)
    pairs = re.findall(r"^[ \t]*(?:(\w+)[ \t]*=|#define[ \t]+(\w+)[ \t])(.*)$", text, re.MULTILINE)
    return {(key or macro).lower(): value.strip().strip("\"'") for key, macro, value in pairs}
