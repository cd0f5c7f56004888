"""`scons wheel`: check the chosen operators for each SoC, and pack them as one installable package."""

from __future__ import annotations

from collections.abc import Sequence

from opreg.execute.inventory import COMMON, Inventory
from opreg.files import write_atomically
from opreg.outputs.wheel.archive import make_wheel
from opreg.outputs.wheel.builds import checked_builds
from opreg.outputs.wheel.contents import package_files
from opreg.outputs.wheel.identity import read_identity
from opreg.planning.project import RunBuild
from opreg.settings import Settings


def build_wheel(settings: Settings, run_build: RunBuild, options: Sequence[str]) -> None:
    """Raises UserError, and leaves no wheel of this version, unless every variant has built and none has failed."""
    identity, dist = read_identity(settings), f"{settings.build_dir}/dist"
    for stale in (settings.root / dist).glob(f"{identity.name}-{identity.version}-*.whl"):
        stale.unlink()
    builds = checked_builds(settings, run_build, options, "wheel")
    built_for = ", ".join(dict.fromkeys(build.manifest.soc.name for build in builds))
    summary = f"Ascend operators for {built_for} (target {builds[0].manifest.target})"
    file, content = make_wheel(
        identity.name, identity.version, summary, package_files(settings, identity, builds)
    )
    Inventory(settings).add(COMMON, [f"{dist}/{file}"])
    write_atomically(settings.root / dist / file, content)
    print(f"opreg: wrote {dist}/{file}; `import {identity.package}` gives its operators")
