"""`scons install`: check the chosen operators for each SoC, and put them below a prefix as a CMake package.

Its libraries and headers lie in folders of the package's name, since an operator may be called `sort` or `time`, and
two packages may have one of the same name.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from opreg.errors import UserError
from opreg.files import write_atomically
from opreg.hostmodel import MODEL_INCLUDE
from opreg.outputs.wheel.builds import Build, checked_builds
from opreg.outputs.wheel.contents import header_files, library_files, record
from opreg.outputs.wheel.identity import Identity, read_identity
from opreg.plan import Unit
from opreg.planning.project import RunBuild
from opreg.planning.render import render
from opreg.settings import Settings

_TEMPLATES = Path(__file__).with_name("templates")


def install(settings: Settings, run_build: RunBuild, options: Sequence[str]) -> None:
    """Raises UserError, and writes nothing below the prefix, unless every variant has built and none has failed."""
    identity, prefix = read_identity(settings), settings.root / settings.prefix
    if prefix.exists() and not prefix.is_dir():
        raise UserError(f'prefix cannot be "{settings.prefix}"', remedy="it is a file; name a folder")
    files = _files(identity, checked_builds(settings, run_build, options, "installation"))
    try:
        for path, content in files.items():
            write_atomically(prefix / path, content)
    except OSError as error:
        message = f"cannot install into {prefix}: {error.strerror}"
        raise UserError(message, remedy="name a folder that you may write to, with prefix=") from None
    print(f"opreg: installed into {prefix}; `find_package({identity.name})` gives its operators")


def _files(identity: Identity, builds: Sequence[Build]) -> dict[str, bytes]:
    name, first = identity.name, builds[0].manifest
    on_host = first.target == "host"
    files: dict[str, bytes] = {}
    operators: dict[str, list[str]] = {}
    for build in builds:
        files |= library_files(build.manifest, f"lib/{name}")
        files |= {
            f"include/{name}/{path}": text for path, text in header_files(build.manifest.operator).items()
        }
        operators.setdefault(build.manifest.soc.name, []).append(build.manifest.operator.name)
    if on_host:
        files |= {
            f"include/{name}/acl/{file.name}": file.read_bytes() for file in MODEL_INCLUDE.glob("acl/*.h")
        }
    files[f"lib/{name}/manifest.json"] = (json.dumps(record(builds, f"lib/{name}"), indent=1) + "\n").encode()
    context: dict[str, Any] = {
        "name": name,
        "version": identity.version,
        "target": first.target,
        "operators": operators,
        "model": Path(first.acl).name if on_host else None,
    }
    for file in ("Config.cmake", "ConfigVersion.cmake"):
        text = render(Unit(file, _TEMPLATES / f"{file}.j2", context), {})
        files[f"lib/cmake/{name}/{name}{file}"] = text.encode()
    return files
