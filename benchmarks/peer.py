"""The peer of the build benchmarks: a CMake project that runs opreg's own commands on its generated units."""

from __future__ import annotations

import os
import shlex
from dataclasses import replace
from pathlib import Path

from opreg.files import write_atomically
from opreg.hostmodel.arguments import parse_arguments
from opreg.hostmodel.driver import Driver
from opreg.plan import Step
from opreg.planning.project import Project
from opreg.planning.settings import project_settings


def _quoted(word: str) -> str:
    return f"[==[{word}]==]"


def _for_peer(step: Step, root: Path, *, precompile: bool) -> Step:
    """Only Ascend C needs opreg's compile driver, so the peer gives plain C++ straight to the compiler."""
    if not step.resident or "-xasc" in step.argv:
        return replace(step, argv=tuple(word for word in step.argv if precompile or word != "--precompile"))
    compiler, soc, *words = step.argv[step.resident :]
    before = Path.cwd()
    os.chdir(root)
    command = parse_arguments(words)
    argv = Driver(shlex.split(compiler), soc, command).host_argv(command.sources[0], command.output)
    os.chdir(before)
    return replace(step, argv=tuple(argv))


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


def write_cmake_project(root: Path, settings: list[tuple[str, str]], *, precompile: bool = True) -> None:
    """Generate the units of the project in `root`, and a CMakeLists.txt with a target per operator.

    CMake builds in `root` itself, so that the relative paths in depfiles mean the same to it.
    """
    project = Project(project_settings(root, settings, os.environ))
    support = project.toolchain.support()
    groups = {"support": support}
    for plan in project.plans():
        for path, text in plan.files.items():
            write_atomically(root / path, text.encode())
        groups[f"op_{plan.operator.name}"] = [_for_peer(s, root, precompile=precompile) for s in plan.steps]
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
