"""Measures tilings in a project of their own, where each is an operator, so that one failure stops no other."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from opreg.checks.declared import wants_standard
from opreg.errors import UserError, error_text
from opreg.execute.record import Record
from opreg.execute.signatures import Roots, Signatures
from opreg.files import walk_files
from opreg.files.kept import keep, kept
from opreg.files.strict_yaml import load_document
from opreg.model import Operator
from opreg.plan import Plan
from opreg.planning.project import Project, RunBuild
from opreg.registry.index import forward_of
from opreg.results import Row
from opreg.settings import BUILD_DIR

_OWN = (BUILD_DIR, "registry", "operators", "opreg.yaml", "opreg.yml")


class Tiling(NamedTuple):
    """The keys of a profile. `profile` is its name if the registry file has it already."""

    options: Mapping[str, Any]
    profile: str | None = None

    def __str__(self) -> str:
        # The round trip through JSON parts lists that are one object, which YAML would write as an alias.
        plain = json.loads(json.dumps(self.options))
        return str(yaml.safe_dump(plain, default_flow_style=True, sort_keys=False, width=10_000)).strip()

    @property
    def key(self) -> str:
        """The same for tilings that differ only in the order of their keys."""
        return json.dumps(self.options, sort_keys=True)


class _Dumper(yaml.SafeDumper):
    """Quotes all text, since PyYAML writes YAML 1.1, where `1e3` needs no quotes to stay text."""


_Dumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar(dumper.DEFAULT_SCALAR_TAG, text, '"')
)


class Trials:
    """What has been measured stays on disk, and holds while the file, the settings and all that was read do."""

    def __init__(
        self, project: Project, plan: Plan, shapes: Sequence[Mapping[str, Any]], run_build: RunBuild
    ) -> None:
        operator = plan.operator
        if forward := forward_of(project.root, operator.name):
            remedy = f"it is derived from {forward}, and has no file that could hold the best tiling"
            raise UserError(f"{operator.name} cannot be tuned", remedy=remedy)
        self.objection = ""  # why one of the file's own profiles cannot take the shapes
        self._warned = {each.message for each in plan.warnings}
        self._run_build = run_build
        self._operator = operator
        self._root = project.root / project.settings.state_dir / "tune" / operator.name
        settings = project.settings
        given = {**project.given_paths, "cache": settings.cache}
        paths: dict[str, Any] = {
            key: str((project.root / path).resolve()) for key, path in given.items() if path
        }
        soc = project.soc_for(operator).name
        self._settings = settings._replace(
            root=self._root, build_dir=BUILD_DIR, backend=(), profile=(), case="", soc=soc, **paths
        )
        written = load_document(project.root, operator.document.file).data
        self._keys = {
            key: value
            for key, value in written.items()
            if key not in ("backward", "baseline", "generate", "cases")
        }
        self._keys["cases"] = [*["standard"] * wants_standard(operator), *shapes]
        if operator.defines:
            self._keys["defines"] = list(operator.defines)  # as they were typed
        about = (self._keys, self._settings.arguments(), project.toolchain.folder, project.code_identity)
        estimates = [settings.environ.get(name, "") for name in ("OPREG_COSTS", "OPREG_DRY_RUN")]
        context = hashlib.sha256(ascii((about, estimates)).encode())
        for path in (*walk_files(project.root, operator.folder), *project.code_files):
            context.update((project.root / path).read_bytes())
        self._context = context.hexdigest()
        self._signatures = Signatures(self._root, Roots({**project.roots, "project": str(self._root)}), {})
        self._rows: dict[str, list[Row]] = {}  # by name
        self._operators: dict[str, Operator | None] = {}  # by tiling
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
        return f"{self._operator.name[:80]}_{hashlib.sha256(f'{self._context} {tiling.key}'.encode()).hexdigest()[:8]}"

    def _saved(self, tiling: Tiling) -> Path:
        return self._root / BUILD_DIR / "measured" / self._name(tiling)

    def operator(self, tiling: Tiling) -> Operator | None:
        """The operator with this one profile, ready to be measured.

        None if the backend's rules refuse it, or give it a warning of its own.
        """
        if tiling.key not in self._operators:
            self._operators[tiling.key] = self._plan(tiling)
        return self._operators[tiling.key]

    def _plan(self, tiling: Tiling) -> Operator | None:
        name = self._name(tiling)
        keys = {**self._keys, "profiles": {"default": dict(tiling.options)}}
        text = yaml.dump(keys, Dumper=_Dumper, sort_keys=False)
        (self._root / f"registry/{name}.yaml").write_text(text, encoding="utf-8")
        own, link = self._root / self._operator.folder, self._root / "operators" / name
        if own.exists() and not link.is_symlink():
            link.symlink_to(own.resolve())
        try:
            (plan,) = Project(self._settings._replace(op=(name,))).plans()
        except UserError as error:
            if tiling.profile:
                self.objection = error_text(error)
            return None
        quiet = all(each.message in self._warned for each in plan.warnings)
        return replace(plan.operator, name=self._operator.name) if tiling.profile or quiet else None

    def rows(self, tiling: Tiling) -> list[Row] | None:
        """Its results, or None if it has not been measured."""
        name = self._name(tiling)
        if name not in self._rows and (saved := kept(self._saved(tiling))):
            rows, digests = saved
            if digests == self._digests(digests):
                self._rows[name] = rows
        return self._rows.get(name)

    def _digests(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self._signatures.digest(path) for path in paths}

    def _files_read(self, tilings: Sequence[Tiling]) -> set[str]:
        """The headers and the modules that their steps and checks read, apart from the operator's own."""
        records = self._root / self._settings.state_dir / "records"
        files = [file for each in tilings for file in records.glob(f"*/*/{self._name(each)}/**/*.json")]
        found = filter(None, (Record.loads(file.read_bytes()) for file in files))
        paths = {self._signatures.roots.local(path) for record in found for path in record.read}
        own = tuple(f"operators/{self._name(each)}/" for each in tilings)
        return {path for path in paths if not path.startswith((f"{BUILD_DIR}/", *own))}

    def measure(self, tilings: Sequence[Tiling]) -> None:
        """Build them in parallel, and run precision and perf."""
        results = self._root / self._settings.result_files[0]
        results.unlink(missing_ok=True)
        _, log = self._run_build(self._settings._replace(op=tuple(map(self._name, tilings))), "-k", "perf")
        if not results.exists():
            raise UserError("the tilings could not be built", remedy=log)
        rows = json.loads(results.read_bytes())["results"]
        perf = [row for row in rows if row["check"] == "perf"]
        if all(row["status"] == "skipped" for row in rows):
            raise UserError("no tiling can be measured here", remedy=perf[0].get("message", ""))
        digests = self._digests(self._files_read(tilings))
        for tiling in tilings:
            name = self._name(tiling)
            own = [row for row in rows if row["operator"] == name]
            self._rows[name] = [row for row in own if row["check"] == "perf" or row["status"] == "failed"]
            # A failure leaves no record of what it read, so it is kept only beside a pass.
            if any(row["status"] == "passed" for row in perf):
                keep(self._saved(tiling), (self._rows[name], digests))
