"""Lists what opreg has made in the build folder, so that it removes that and nothing else."""

from __future__ import annotations

import contextlib
import json
import os
import posixpath
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from opreg.execute.record import record_path
from opreg.files import remove_files, write_atomically
from opreg.settings import Settings

COMMON = "_common"  # the owner of what belongs to no operator, whose names start with a letter


class Inventory:
    def __init__(self, settings: Settings) -> None:
        self._root = settings.root
        self._build_dir = settings.build_dir
        self._state = settings.state_dir
        self._folder = f"{settings.state_dir}/made"

    def owners(self) -> list[str]:
        return sorted(file.name for file in (self._root / self._folder).glob("[!.]*"))

    def files(self, owner: str) -> set[str]:
        try:
            listed = json.loads((self._root / self._folder / owner).read_bytes())
            return set(filter(self._is_built, listed))
        except (OSError, ValueError, TypeError, AttributeError):
            return set()

    def _is_built(self, path: str) -> bool:
        inside = path.removeprefix(f"{self._build_dir}/")
        return inside != path and ".." not in inside.split("/")

    def add(self, owner: str, paths: Iterable[str], replacing: str | None = None) -> None:
        """Call before making the files. Those listed below the folder `replacing`, but not now, are removed."""
        wanted = set(paths)
        known = self.files(owner)
        unwanted = {path for path in known - wanted if replacing and path.startswith(f"{replacing}/")}
        # Verdicts and filtered libraries are not part of every plan, and are judged anew whenever they are used.
        unwanted = {path for path in unwanted if "/checks/" not in path and "/part-" not in path}
        self._remove(unwanted)
        write_atomically(
            self._root / self._folder / owner, json.dumps(sorted((known - unwanted) | wanted)).encode()
        )

    def retire(self, current: Collection[str]) -> None:
        """Remove the common libraries that the `current` ones have replaced in their folders, such as older models.

        One stays while an operator's library names it, as that library is still good until it is built again.
        """
        folders = {posixpath.dirname(path) for path in current}
        known = self.files(COMMON)
        old = {p for p in known.difference(current) if p.endswith(".so") and posixpath.dirname(p) in folders}
        owners = [owner for owner in self.owners() if owner != COMMON] if old else []
        libraries = (path for owner in owners for path in self.files(owner) if path.endswith(".so"))
        while old and (library := next(libraries, None)):
            with contextlib.suppress(FileNotFoundError):
                content = (self._root / library).read_bytes()
                old = {p for p in old if os.fsencode(posixpath.basename(p)) not in content}
        if old:
            self._remove(old)
            write_atomically(self._root / self._folder / COMMON, json.dumps(sorted(known - old)).encode())

    def remove(self, owner: str) -> None:
        self._remove(self.files(owner))
        remove_files(self._root, [f"{self._state}/stamps/{owner}", f"{self._folder}/{owner}"])

    def remove_all(self) -> None:
        for owner in self.owners():
            self._remove(self.files(owner))
        shutil.rmtree(self._root / self._state, ignore_errors=True)
        remove_files(self._root, [self._state])

    def _remove(self, paths: set[str]) -> None:
        remove_files(self._root, [*paths, *(record_path(self._build_dir, path) for path in paths)])
        # Python caches the generated modules that a check imports.
        for folder in {Path(path).parent / "__pycache__" for path in paths if path.endswith(".py")}:
            shutil.rmtree(self._root / folder, ignore_errors=True)
            remove_files(self._root, [str(folder)])
