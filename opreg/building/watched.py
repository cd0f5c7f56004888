"""Lists the files and folders that an operator's stamp must watch."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from opreg.execute.engine import Engine
from opreg.files import walk
from opreg.plan import Step
from opreg.planning.plugins import LOCAL_FOLDER
from opreg.planning.project import Planned, Project
from opreg.registry.index import sources


class Watcher:
    def __init__(self, project: Project, engine: Engine) -> None:
        self._project = project
        self._engine = engine
        self._common: dict[bool, frozenset[str] | None] = {}

    def _find_common(self, steps: Sequence[Step]) -> frozenset[str] | None:
        """What operators with these support steps share. Installing a plugin changes a site-packages folder."""
        project = self._project
        support = self._of_steps(steps)
        installed = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
        watched = [*project.code_files, *project.toolchain.watched, *installed, LOCAL_FOLDER]
        return None if support is None else frozenset([*watched, *support])

    def files(self, planned: Planned) -> tuple[set[str], frozenset[str]] | None:
        """The operator's own, and those it shares with others. None if one of its steps left no record."""
        plan = planned.plan
        paths = self._of_steps(plan.steps if plan else ())
        support = plan.support if plan else ()
        if bool(support) not in self._common:
            self._common[bool(support)] = self._find_common(support)
        common = self._common[bool(support)]
        if paths is None or common is None:
            return None
        folder = f"operators/{planned.name}"
        paths.update(sources(planned.name), [folder], [*plan.files, *plan.probed] if plan else ())
        for current, names in walk(self._project.root, folder):
            paths.update([current], (f"{current}/{name}" for name in names))
        for other in (plan.operator.baseline if plan else None, planned.backward):
            paths.update(sources(other) if other else ())
        outside = {path for path in paths if path.startswith("/")}
        return paths - outside - common, common | outside

    def _of_steps(self, steps: Sequence[Step]) -> set[str] | None:
        signatures = self._engine.signatures
        paths: set[str] = set()
        for step in steps:
            record = self._engine.recorded(step)
            if record is None:
                return None
            read = self._engine.files_read(record)
            paths.update(step.inputs, step.outputs, read)
            for folder in signatures.searched(step, read):
                signatures.listing(folder)
                paths.update(signatures.folders[folder])
        return paths
