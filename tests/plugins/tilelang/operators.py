"""Plans TileLang operators in this process. On the host, writing a plan's files is the whole build."""

import os
import textwrap
from pathlib import Path

from plugins.ascendc.formula.running import Built

from opreg.checks.case_selection import Selection
from opreg.checks.subject import Subject
from opreg.checks.trial import Trial, make_call
from opreg.planning.project import Project
from opreg.runtime.launcher import open_launcher
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings

REGISTRY = Path(__file__).parents[3] / "registry"
GENERATED = sorted(path.stem for path in REGISTRY.glob("*_tl.yaml") if "kernel:" not in path.read_text())


def registry_text(name):
    """A shipped operator, whatever its backend."""
    lines = (REGISTRY / f"{name}.yaml").read_text().splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith("backend:"))


def plan(root, text, name="op", environ=None, **settings):
    (root / "registry").mkdir(parents=True, exist_ok=True)
    (root / f"registry/{name}.yaml").write_text(textwrap.dedent(text).strip("\n") + "\nbackend: tilelang\n")
    own = {key: value for key, value in os.environ.items() if not key.startswith(("OPREG_", "TL_"))}
    (made,) = Project(
        Settings(root, own | (environ or {}), op=(name,), **{"target": "host", **settings})
    ).plans()
    for path, content in made.files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content)
    return made


class Interpreted(Built):
    def __init__(self, root, text, name="op", **settings):
        self.plan = plan(root, text, name, **settings)
        self.manifest = Manifest.load(self.plan.manifest, root)
        self.operator = self.manifest.operator
        self.launcher = open_launcher(self.manifest)
        self.scripts = [root / path for path in self.plan.files if path.endswith(".py")]

    def edit(self, old, new):
        """Change its one script. A launcher keeps the text that it was opened with, so this opens another."""
        (script,) = self.scripts
        script.write_text(script.read_text().replace(old, new))
        self.launcher = open_launcher(self.manifest)

    def failures(self, check="precision"):
        """The messages of the cases that do not pass, as `scons` would run them."""
        rows = []
        for variant in self.manifest.variants:
            subject = Subject(self.manifest, variant)
            selection = Selection(
                subject, lambda case, each: self.launcher.refusal(make_call(case, each)), ()
            )
            rows += [
                (case.name, Trial(subject, case).run(self.launcher)) for case in selection.cases(check, "")
            ]
        assert rows
        return [f"{name}: {row['message']}" for name, row in rows if row["status"] != "passed"]
