"""Arguments, the environment and opreg.yaml, read once."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from opreg.errors import Location, Problem, UserError, raise_errors, suggest
from opreg.files import RESULTS, STATE

TARGETS = ("auto", "npu", "cann-sim", "cann-cpu", "host")
FILES = ("opreg.yaml", "opreg.yml")
BUILD_DIR = "build"
FILTERS = ("op", "backend", "dtype", "profile", "ranks")

Given = tuple[str, Any, Location | None]  # a key, its value, and its place in opreg.yaml

_COMMANDS = ("cxxflags", "linkflags", "launcher")
_SOURCE_FOLDERS = ("registry", "operators", "backends")
_RANK_STARTERS = ("torchrun", "mpirun", "mpiexec")
# torch's own namespaces, and the other attributes of torch.ops.
_TORCH_NAMES = ("aten", "prim", "prims", "higher_order", "import_module", "load_library", "loaded_libraries")
_SWITCHES = {
    "1": True,
    "true": True,
    "yes": True,
    "on": True,
    "0": False,
    "false": False,
    "no": False,
    "off": False,
}


class Setting(NamedTuple):
    """A setting that a plugin adds. Its value is text, and is found in `Settings.added`.

    With `path` it names a file or a folder, from the project's root. A cache then serves machines that have it in
    different places.
    """

    name: str
    help: str
    path: bool = False


class _Fields(NamedTuple):
    root: Path
    environ: Mapping[str, str]  # the caller's environment; nothing else in a build reads os.environ
    op: tuple[str, ...] = ()
    backend: tuple[str, ...] = ()
    dtype: tuple[str, ...] = ()
    profile: tuple[str, ...] = ()
    ranks: tuple[str, ...] = ()
    case: str = ""
    seed: int = 0
    timeout: int = 600  # seconds, for one case
    target: str = "auto"
    soc: str = ""
    cann: str = ""
    cxx: str = ""
    cxxflags: tuple[str, ...] = ()
    linkflags: tuple[str, ...] = ()
    debug: bool = False
    sanitize: bool = False
    cache: str = ""
    cache_size: int = 5120  # MiB
    executor: str = ""
    launcher: tuple[str, ...] = ()
    wheel_name: str = ""
    wheel_version: str = ""
    strict: bool = False
    namespace: str = ""
    prefix: str = ""
    coverage: bool = False  # no key: the alias `coverage` sets it
    added: Mapping[str, str] = {}  # those of plugins, by name; a hook finds every one of them here
    build_dir: str = BUILD_DIR  # from the root, as every path of a plan is


KEYS = tuple(key for key in _Fields._fields if key not in ("root", "environ", "coverage", "added"))


class Settings(_Fields):
    """What the user asked for. An empty value means that the setting was not given."""

    __slots__ = ()

    # A plugin's setting also acts as a field, but a type checker must see misspelt ones.
    if not TYPE_CHECKING:

        def __new__(cls, *fields: Any, **values: Any) -> Settings:
            return super().__new__(cls, *fields, **_gather_added({}, values))

        def _replace(self, **values: Any) -> Settings:
            return super()._replace(**_gather_added(self.added, values))

        def __getattr__(self, name: str) -> str:
            if name not in self.added:
                raise AttributeError(f'there is no setting "{name}"')
            return self.added[name]

    @property
    def user_cache(self) -> Path:
        """The folder for what all of a user's projects share."""
        base = self.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
        return Path(base) / "opreg"

    @property
    def state_dir(self) -> str:
        """Where opreg keeps what it remembers between builds."""
        return f"{self.build_dir}/{STATE}"

    @property
    def result_files(self) -> list[str]:
        """The paths of results.json and junit.xml."""
        return [f"{self.build_dir}/{name}" for name in RESULTS]

    @property
    def compile_launcher(self) -> tuple[str, ...]:
        """`launcher`, unless it starts several copies of its command, and so serves only to start ranks."""
        program = Path(self.launcher[0]).name if self.launcher else ""
        for_ranks = program in _RANK_STARTERS or any("{ranks}" in word for word in self.launcher)
        return () if for_ranks else self.launcher

    def arguments(self) -> list[str]:
        """The `key=value` words that give these settings again."""
        words = []
        for key in KEYS:
            value = getattr(self, key)
            if value == self._field_defaults[key]:
                continue
            if key in FILTERS:
                value = ",".join(value)
            elif key in _COMMANDS:
                value = shlex.join(value)
            words.append(f"{key}={value}")
        return words + [f"{key}={value}" for key, value in sorted(self.added.items()) if value]

    def command_line(self) -> str:
        """The same words, quoted for a shell."""
        return shlex.join(self.arguments())


def _gather_added(added: Mapping[str, str], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values by field: those that have none of their own join `added`."""
    fields = {key: value for key, value in values.items() if key in _Fields._fields}
    if others := {key: value for key, value in values.items() if key not in fields}:
        fields["added"] = {**fields.get("added", added), **others}
    return fields


def project_root() -> Path:
    """The nearest folder, from the current one upwards, that is a project. Else the current one."""
    here = Path.cwd()
    above = (each for each in here.parents if (each / "registry").is_dir() and (each / "SConstruct").exists())
    return here if (here / "registry").is_dir() else next(above, here)


def read_settings(
    root: Path,
    arguments: Iterable[tuple[str, str]],
    environ: Mapping[str, str],
    added_keys: Callable[[], Collection[str]] = tuple,
    read_file: Callable[[Path], list[Given]] | None = None,
) -> Settings:
    """Lay the command line over `OPREG_<KEY>`, and that over opreg.yaml. Raises UserError.

    `added_keys` gives the names of the plugins' settings. It has to import every plugin, so it is called only if
    something is given that the core does not know.
    """
    written = (read_file or read_settings_file)(root)
    typed: list[Given] = [(key, text, None) for key, text in arguments]
    named = {key for key, _, _ in (*written, *typed)}
    named |= {name.removeprefix("OPREG_").lower() for name in environ if name.startswith("OPREG_")}
    keys = KEYS if named.issubset(KEYS) else (*KEYS, *added_keys())
    exported: list[Given] = [
        (key, environ[name], None) for key in keys if environ.get(name := f"OPREG_{key.upper()}")
    ]
    problems = _misspelt_variables(environ, keys)
    values: dict[str, Any] = {}
    for layer in (written, exported, typed):
        given: dict[str, Any] = {}
        for key, raw, location in layer:
            if key not in keys:
                problems.append(Problem(f'unknown setting "{key}"', location, suggest(key, keys)))
                continue
            try:
                value = _convert(key, raw)
                if key == "build_dir":
                    value = build_folder(root, value)
            except ValueError as error:
                problems.append(Problem(f'{key} cannot be "{raw}"', location, str(error)))
                continue
            # `op=a op=b` means both.
            given[key] = given.get(key, ()) + value if isinstance(value, tuple) else value
        values |= given
    raise_errors(problems)
    return Settings(root, environ, **values)


def read_settings_file(root: Path) -> list[Given]:
    names = [name for name in FILES if (root / name).exists()]
    if not names:
        return []
    if len(names) > 1:
        raise UserError("both opreg.yaml and opreg.yml exist", Location(names[1]), "keep one of them")
    from opreg.files.strict_yaml import load_document

    document = load_document(root, names[0], allow_empty=True)
    return [(key, value, document.locate(key, key=True)) for key, value in document.data.items()]


def build_folder(root: Path, given: str) -> str:
    """The path from the root to the folder that `build_dir` names. Raises ValueError with the remedy."""
    if given == BUILD_DIR:
        return given
    path = os.path.normpath(os.path.expanduser(given))  # noqa: PTH111
    real, project = (root / path).resolve(), root.resolve()
    if project.is_relative_to(real) or any(real.is_relative_to(project / each) for each in _SOURCE_FOLDERS):
        raise ValueError("name a folder for opreg's output alone, such as out or ../build/my_ops")
    if path.startswith(("/", "..")):
        path = os.path.relpath(real, project)
    # Compilers would take it for an option, and the loader splits a search path at a colon.
    if path[0] in "-@" or not set(path).isdisjoint(':,"\\\n'):
        raise ValueError(
            "write a path that starts with no - or @, and has no colon, comma, quote or backslash"
        )
    return path


def is_namespace(name: str) -> bool:
    """Whether operators can go into `torch.ops.NAME`."""
    return name.isascii() and name.isidentifier() and name[0] != "_" and name not in _TORCH_NAMES


def _misspelt_variables(environ: Mapping[str, str], keys: Collection[str]) -> list[Problem]:
    """Only a near miss is refused, since a CI system may own other variables that start with OPREG_."""
    known = [f"OPREG_{key.upper()}" for key in keys]
    unknown = [name for name in environ if name.startswith("OPREG_") and name not in known]
    if not unknown:
        return []
    import difflib

    return [
        Problem(f'unknown setting "{name}" in the environment', remedy=suggest(name, known))
        for name in unknown
        if difflib.get_close_matches(name.removeprefix("OPREG_").lower(), keys, cutoff=0.65)
    ]


def _convert(key: str, raw: Any) -> Any:
    """Raises ValueError with the remedy."""
    default = Settings._field_defaults.get(key, "")
    if raw is None or raw == "":
        return default
    if isinstance(raw, dict) or (isinstance(raw, list) and not isinstance(default, tuple)):
        raise ValueError("give one value")
    if isinstance(raw, list):
        return tuple(map(str, raw))
    if isinstance(raw, float) and isinstance(default, str):
        raise ValueError('quote it, as in "1.10": YAML reads it as a number, and drops zeros')
    text = str(raw).strip()
    if key in FILTERS:
        return tuple(word.strip() for word in text.replace("\uff0c", ",").split(",") if word.strip())
    if key in _COMMANDS:
        return tuple(shlex.split(text))
    if isinstance(default, bool):
        if text.lower() not in _SWITCHES:
            raise ValueError("write 1 or 0")
        return _SWITCHES[text.lower()]
    if isinstance(default, int):
        least = min(default, 1)
        if not text.isdecimal() or int(text) < least:
            raise ValueError(f"write a whole number, {least} or more")
        return int(text)
    if key == "namespace" and not is_namespace(text):
        raise ValueError(
            "write a name that torch does not use, of ASCII letters, digits and _, such as my_ops"
        )
    if key == "target":
        if text.lower() not in TARGETS:
            raise ValueError(suggest(text, TARGETS))
        return text.lower()
    return os.path.expanduser(text)  # noqa: PTH111
