"""`scons package`: export the chosen operators, and run the toolkit's own build of each project."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping, Sequence

from opreg.errors import UnsupportedError, UserError
from opreg.execute.executor import run_command
from opreg.outputs.export import export, refusal, write_project
from opreg.planning.project import Project, RunBuild
from opreg.settings import Settings
from opreg.toolchain.environment import toolkit_variables

# What the ASC package of CMake includes for operator projects, in asc-devkit's cmake/asc/asc-config.cmake.
_MODULES = "compiler/tikcpp/ascendc_kernel_cmake/fwk_modules/func.cmake"
_LAST_LINES = 30


def package(settings: Settings, run_build: RunBuild, options: Sequence[str]) -> None:
    """Raises UserError if a build fails, or if an operator that `op=` names cannot be exported."""
    aliases = [word for word in options if not word.startswith("-")]
    if aliases and run_build(settings, *options, capture=False).status:
        raise UserError(f"nothing was packaged, as `scons {' '.join(aliases)}` failed")
    project = Project(settings)
    variables = _toolkit_variables(project)
    skips = 0
    for plan in project.plans(backward=True):
        name = plan.operator.name
        try:
            made = export(project, plan, "msopgen")
        except UnsupportedError as reason:
            if name in settings.op:
                raise refusal(plan.operator, reason) from None
            print(f"skipped: the package of {name}: {reason}")
            skips += 1
            continue
        shown = f"{settings.build_dir}/package/{plan.soc.name}/{name}"
        folder = settings.root / shown
        if folder.exists():
            shutil.rmtree(folder)
        write_project(folder, made.files)
        if isinstance(variables, str):
            print(f"skipped: the package of {name}: {variables}; its project is in {shown}")
            skips += 1
            continue
        status, log = run_command(["bash", "build.sh"], folder, variables)
        (folder / "build.log").write_text(log, encoding="utf-8")
        packages = sorted(folder.glob("build_out/*.run"))
        if status or not packages:
            remedy = "\n".join(
                [*log.splitlines()[-_LAST_LINES:], f"all that it printed is in {shown}/build.log"]
            )
            raise UserError(f"the toolkit made no package of {name}", remedy=remedy)
        print(f"opreg: {shown}/build_out/{packages[0].name} has aclnn{made.type}")
    if skips and settings.strict:
        raise UserError(f"{skips} package(s) were skipped", remedy="strict=1 makes a skip a failure")


def _toolkit_variables(project: Project) -> Mapping[str, str] | str:
    """The environment of the toolkit's build, or why there can be no such build."""
    toolkit = getattr(project.toolchain, "toolkit", None)
    if toolkit is None:
        return f"it needs a CANN toolkit, and the target is {project.toolchain.target}"
    if not (toolkit.root / _MODULES).is_file():
        return f"the toolkit in {toolkit.root} has no {_MODULES}"
    environ = project.settings.environ
    # The kernels' compiler is a Python program of the toolkit's.
    modules = [str(toolkit.root / "python/site-packages"), *filter(None, [environ.get("PYTHONPATH")])]
    return {**environ, **toolkit_variables(toolkit, environ), "PYTHONPATH": os.pathsep.join(modules)}
