"""The peer of the build benchmarks: a CMake project that runs opreg's own commands on its generated units."""

from __future__ import annotations

import os
from pathlib import Path

from opreg.files import write_atomically
from opreg.plan import Step
from opreg.project import Project
from opreg.settings import read_settings


def _quoted(word: str) -> str:
    return f"[==[{word}]==]"


def _rule(step: Step, root: Path, made: set[str], launcher: tuple[str, ...]) -> str:
    def paths(some: tuple[str, ...]) -> str:
        return " ".join(_quoted(str(root / path)) for path in some)

    argv = (*launcher, *step.argv) if step.depfile else step.argv
    depfile = f" DEPFILE {_quoted(str(root / step.depfile))}" if step.depfile else ""
    # Make's generator repeats a rule in every target that reaches it, so shared files are ordered by target.
    inputs = tuple(path for path in step.inputs if path not in made)
    return (
        f"add_custom_command(OUTPUT {paths(step.outputs)} DEPENDS {paths(inputs)}{depfile}\n"
        f"  COMMAND {' '.join(map(_quoted, argv))} WORKING_DIRECTORY {_quoted(str(root))} VERBATIM)"
    )


def write_cmake_project(root: Path, settings: list[tuple[str, str]]) -> None:
    """Generate the units of the project in `root`, and a CMakeLists.txt with a target per operator.

    CMake builds in `root` itself, so that the relative paths in depfiles mean the same to it.
    """
    project = Project(read_settings(root, settings, os.environ))
    support = project.toolchain.support()
    groups = {"support": support}
    for plan in project.plans():
        groups[f"op_{plan.operator.name}"] = plan.steps
        for path, text in plan.files.items():
            write_atomically(root / path, text.encode())
    shared = {path for step in support for path in step.outputs}
    lines = ["cmake_minimum_required(VERSION 3.21)", "project(peer NONE)"]
    for name, steps in groups.items():
        for step in steps:
            (root / step.outputs[0]).parent.mkdir(parents=True, exist_ok=True)
            lines.append(_rule(step, root, set() if name == "support" else shared, project.settings.launcher))
        outputs = " ".join(_quoted(str(root / step.outputs[0])) for step in steps)
        lines.append(f"add_custom_target({name} ALL DEPENDS {outputs})")
        lines += [f"add_dependencies({name} support)"] * (name != "support")
    (root / "CMakeLists.txt").write_text("\n".join(lines) + "\n")
