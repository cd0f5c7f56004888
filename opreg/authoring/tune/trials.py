"""Measures tilings in a project of their own, where each is an operator, so that one failure stops no other."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from opreg.checks.declared import wants_standard
from opreg.errors import UserError
from opreg.files import RESULTS, STATE, walk_files, write_atomically
from opreg.files.strict_yaml import load_document
from opreg.model import Operator
from opreg.planning.project import Project, RunBuild
from opreg.results import Row

_OWN = ("build", "registry", "operators", "opreg.yaml", "opreg.yml")


class Tiling(NamedTuple):
    """The keys of a profile. `profile` is its name if the registry file has it already."""

    options: Mapping[str, Any]
    profile: str | None = None

    def __str__(self) -> str:
        # The round trip through JSON parts lists that are one object, which YAML would write as an alias.
        plain = json.loads(json.dumps(self.options))
        return str(yaml.safe_dump(plain, default_flow_style=True, sort_keys=False, width=10_000)).strip()


class Trials:
    """What has been measured stays on disk, under a name that changes with anything that could change it."""

    def __init__(
        self, project: Project, operator: Operator, shapes: Sequence[Mapping[str, Any]], run_build: RunBuild
    ) -> None:
        self._run_build = run_build
        self._operator = operator
        self._root = project.root / STATE / "tune" / operator.name
        settings = project.settings
        given = {**project.given_paths, "cache": settings.cache}
        paths: dict[str, Any] = {
            key: str((project.root / path).resolve()) for key, path in given.items() if path
        }
        soc = project.soc_for(operator).name
        self._settings = settings._replace(root=self._root, backend=(), profile=(), case="", soc=soc, **paths)
        written = load_document(project.root, operator.document.file).data
        self._keys = {
            key: value for key, value in written.items() if key not in ("baseline", "generate", "cases")
        }
        self._keys["cases"] = [*["standard"] * wants_standard(operator), *shapes]
        context = hashlib.sha256(
            repr((self._keys, self._settings.arguments(), project.toolchain.folder)).encode()
        )
        for path in (*walk_files(project.root, operator.folder), *project.code_files):
            context.update((project.root / path).read_bytes())
        self._context = context.hexdigest()
        self._mirror(project.root)

    def _mirror(self, source: Path) -> None:
        """Relative paths in the file and in the settings must lead to the same files."""
        for folder in ("registry", "operators"):
            shutil.rmtree(self._root / folder, ignore_errors=True)
            (self._root / folder).mkdir(parents=True)
        shared = [each for each in source.iterdir() if each.name not in _OWN and each.name[0] != "."]
        for entry in (*shared, *source.glob("operators/*")):
            link = self._root / entry.relative_to(source)
            if not link.is_symlink():
                link.symlink_to(entry)

    def _name(self, tiling: Tiling) -> str:
        return f"{self._operator.name[:80]}_{hashlib.sha256(f'{self._context} {tiling}'.encode()).hexdigest()[:8]}"

    def _saved(self, tiling: Tiling) -> Path:
        return self._root / "build" / "measured" / f"{self._name(tiling)}.json"

    def is_legal(self, tiling: Tiling) -> bool:
        """Whether the backend's rules allow it without a warning. Leaves it ready to be measured."""
        name = self._name(tiling)
        text = yaml.safe_dump({**self._keys, "profiles": {"default": dict(tiling.options)}}, sort_keys=False)
        (self._root / f"registry/{name}.yaml").write_text(text, encoding="utf-8")
        own, link = self._root / self._operator.folder, self._root / "operators" / name
        if own.exists() and not link.is_symlink():
            link.symlink_to(own.resolve())
        try:
            (plan,) = Project(self._settings._replace(op=(name,))).plans()
        except UserError:
            return False
        return bool(tiling.profile) or not plan.warnings

    def rows(self, tiling: Tiling) -> list[Row] | None:
        """Its results, or None if it has not been measured."""
        try:
            return list(json.loads(self._saved(tiling).read_bytes()))
        except (OSError, ValueError):
            return None

    def measure(self, tilings: Sequence[Tiling]) -> None:
        """Build them in parallel, and run precision and perf."""
        results = self._root / RESULTS[0]
        results.unlink(missing_ok=True)
        _, log = self._run_build(self._settings._replace(op=tuple(map(self._name, tilings))), "-k", "perf")
        if not results.exists():
            raise UserError("the tilings could not be built", remedy=log)
        rows = json.loads(results.read_bytes())["results"]
        perf = [row for row in rows if row["check"] == "perf"]
        if all(row["status"] == "skipped" for row in rows):
            raise UserError("no tiling can be measured here", remedy=perf[0].get("message", ""))
        for tiling in tilings:
            own = [row for row in rows if row["operator"] == self._name(tiling)]
            kept = [row for row in own if row["check"] == "perf" or row["status"] == "failed"]
            write_atomically(self._saved(tiling), json.dumps(kept).encode())
