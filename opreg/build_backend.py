"""A PEP 517 build backend: setuptools builds the project's own package, and its checked operators are added to that.

pip's `--config-settings` are the settings of scons.
"""

from __future__ import annotations

import contextlib
import os
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from opreg.errors import UserError
from opreg.outputs.wheel.archive import extend_wheel
from opreg.outputs.wheel.builds import checked_builds
from opreg.outputs.wheel.contents import package_files
from opreg.outputs.wheel.identity import Identity, read_identity
from opreg.planning.settings import project_settings
from opreg.scons.child import run_scons
from opreg.settings import FILES, Settings

ConfigSettings = Mapping[str, str | list[str]] | None

_FOLDERS = ("registry", "operators", "backends")


def get_requires_for_build_wheel(config_settings: ConfigSettings = None) -> list[str]:
    return ["setuptools>=70.1"]


get_requires_for_build_sdist = get_requires_for_build_wheel


def build_wheel(
    wheel_directory: str, config_settings: ConfigSettings = None, metadata_directory: str | None = None
) -> str:
    with _reported(), tempfile.TemporaryDirectory() as scratch:
        settings = _settings(config_settings)
        own = Path(scratch, _setuptools(settings).build_wheel(scratch))
        identity = _identity(settings, own)
        files = package_files(settings, identity, checked_builds(settings, run_scons, [], "wheel"))
        name, content = extend_wheel(own, files)
    Path(wheel_directory).mkdir(parents=True, exist_ok=True)
    Path(wheel_directory, name).write_bytes(content)
    return name


def build_sdist(sdist_directory: str, config_settings: ConfigSettings = None) -> str:
    """setuptools' archive, with the files that the operators are built from."""
    Path(sdist_directory).mkdir(parents=True, exist_ok=True)
    sources = [Path(each) for each in (*FILES, "SConstruct")]
    sources += sorted(path for folder in _FOLDERS for path in Path(folder).rglob("*"))
    with _reported(), tempfile.TemporaryDirectory() as scratch:
        name: str = _setuptools(_settings(config_settings)).build_sdist(scratch)
        with (
            tarfile.open(Path(scratch, name)) as own,
            tarfile.open(Path(sdist_directory, name), "w:gz", dereference=True) as whole,
        ):
            for member in own:
                whole.addfile(member, own.extractfile(member))
            present = set(own.getnames())
            for path in sources:
                inside = f"{name.removesuffix('.tar.gz')}/{path}"
                if path.is_file() and "__pycache__" not in path.parts and inside not in present:
                    whole.add(path, inside)
    return name


def _setuptools(settings: Settings) -> Any:
    from setuptools import build_meta, discovery

    # Its search for the project's packages would take these folders for some.
    folders = (*_FOLDERS, settings.build_dir.partition("/")[0])
    discovery.FlatLayoutPackageFinder.DEFAULT_EXCLUDE += (*folders, *(f"{name}.*" for name in folders))
    return build_meta


def _settings(config_settings: ConfigSettings) -> Settings:
    words = [
        (key, value)
        for key, given in (config_settings or {}).items()
        for value in ([given] if isinstance(given, str) else given)
    ]
    return project_settings(Path.cwd(), words, dict(os.environ))


def _identity(settings: Settings, own: Path) -> Identity:
    """The package defaults to the project's name, or to `_ops` below it if the project has a package of that name."""
    with zipfile.ZipFile(own) as archive:
        paths = archive.namelist()

    def is_taken(package: str) -> bool:
        folder = package.replace(".", "/")
        return f"{folder}.py" in paths or f"{folder}/__init__.py" in paths

    name = own.name.partition("-")[0].lower()
    default = f"{name}._ops" if is_taken(name) else name
    identity = read_identity(settings._replace(wheel_name=settings.wheel_name or default))
    if is_taken(identity.package):
        message = f"the operators cannot become {identity.package}, since the project has that module itself"
        raise UserError(
            message, remedy=f"name another in opreg.yaml, such as `wheel_name: {name}._operators`"
        )
    return identity


@contextlib.contextmanager
def _reported() -> Iterator[None]:
    """pip shows what the backend prints, and a user's mistake needs no traceback."""
    try:
        yield
    except UserError as error:
        raise SystemExit(str(error)) from None
