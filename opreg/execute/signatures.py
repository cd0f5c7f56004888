"""Says what a step's result depends on, in terms that are the same in every checkout and on every machine."""

from __future__ import annotations

import hashlib
import json
import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from opreg.files import walk
from opreg.plan import Step
from opreg.settings import BUILD_DIR

ABSENT = "absent"
SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH")  # they only find the tools, which a step's `identity` covers


class Roots:
    """Swaps this machine's absolute paths for names such as `{{opreg}}`, and back."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        self._paths = {f"{{{{{name}}}}}": path for name, path in paths.items() if len(path) > 1}
        self._names = {path: name for name, path in self._paths.items()}
        longest_first = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._path = re.compile(f"(?:{longest_first or '(?!)'})(?![\\w.-])")
        self._name = re.compile("|".join(map(re.escape, self._paths)) or "(?!)")

    def portable(self, text: str) -> str:
        return self._path.sub(lambda found: self._names[found[0]], text)

    def shortened(self, path: str) -> str:
        """A file of the root named `project` from that root, as a compiler may give its whole path."""
        return self.local(self.portable(path).removeprefix("{{project}}/"))

    def local(self, text: str) -> str:
        return self._name.sub(lambda found: self._paths[found[0]], text) if "{{" in text else text


class Signatures:
    """Digests of files and steps. A file is read again only when its status has changed."""

    def __init__(
        self, root: Path, roots: Roots, variables: Mapping[str, str], build_dir: str = BUILD_DIR
    ) -> None:
        self._root = root
        self._build_dir = build_dir
        self.roots = roots
        self._variables = sorted(variables.items())
        self._digests: dict[str, tuple[tuple[int, ...], str]] = {}
        self._listings: dict[str, dict[str, list[str]]] = {}
        self.folders: dict[str, list[str]] = {}  # the folders that each listing went through

    def digest(self, path: str) -> str:
        full = os.path.join(self._root, path)  # noqa: PTH118
        try:
            status = os.stat(full)  # noqa: PTH116
            mark = (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)
            known = self._digests.get(path)
            if known is None or known[0] != mark:
                known = self._digests[path] = (mark, hashlib.sha256(Path(full).read_bytes()).hexdigest())
        except OSError:
            return ABSENT
        return known[1]

    def forget(self, paths: Iterable[str]) -> None:
        """For files just written, whose status a coarse clock might leave as it was."""
        for path in paths:
            self._digests.pop(path, None)

    def key(self, step: Step) -> str:
        """Covers all that is known before the step runs."""
        variables = sorted(each for each in step.environment.items() if each[0] not in SEARCH_PATHS)
        inputs = [(path, self.digest(path)) for path in step.inputs]
        parts = [
            step.argv,
            variables,
            self._variables,
            step.identity,
            inputs,
            step.outputs,
        ]
        text = json.dumps(parts, ensure_ascii=False)
        if step.shared:  # its result is the same in every project, wherever that one builds
            text = text.replace(f'"{self._build_dir}/', f'"{BUILD_DIR}/')
        return hashlib.sha256(self.roots.portable(text).encode(errors="replace")).hexdigest()

    def headers(self, step: Step, paths: Iterable[str]) -> str:
        """Covers the files that the step read, and every file that could be found instead of one of them."""
        paths = list(paths)
        names = {path.rpartition("/")[2] for path in paths}
        rivals = {
            rival
            for folder in self.searched(step, paths)
            for name in names.intersection(self.listing(folder))
            for rival in self.listing(folder)[name]
        }
        parts = [[self.digest(path) for path in paths], sorted(map(self.roots.portable, rivals))]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def searched(self, step: Step, paths: Iterable[str]) -> list[str]:
        """Its include folders, and those in the project where a quoted include looks first."""
        beside = [posixpath.dirname(path) or "." for path in paths if not path.startswith("/")]
        return list(dict.fromkeys([*step.search, *beside]))

    def listing(self, folder: str) -> Mapping[str, list[str]]:
        """The files below a folder, by name."""
        if folder not in self._listings:
            by_name: dict[str, list[str]] = {}
            visited = [folder]
            for current, names in walk(self._root, folder):
                visited.append(current)
                for name in names:
                    by_name.setdefault(name, []).append(posixpath.normpath(f"{current}/{name}"))
            self.folders[folder] = visited
            self._listings[folder] = by_name
        return self._listings[folder]
