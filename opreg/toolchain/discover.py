"""Chooses one CANN toolkit: `cann=`, then the environment, then the usual places."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from opreg.errors import UserError
from opreg.settings import Settings
from opreg.toolchain.toolkit import Toolkit, host_machine, looks_like_toolkit, open_toolkit, probed_places
from opreg.toolchain.version import Version

SYSTEM_PREFIX = Path("/usr/local/Ascend")

# Every variable that can change the choice of toolkit, device or commands.
VARIABLES = (
    "ASCEND_HOME_PATH",
    "ASCEND_TOOLKIT_HOME",
    "ASCEND_HOME",
    "ASCEND_OPP_PATH",
    "ASCEND_RT_VISIBLE_DEVICES",
    "HOME",
    "PATH",
    "LD_LIBRARY_PATH",
)

# The installer points these at the release that it installed last.
_ALIASES = ("cann", "ascend-toolkit/latest", "latest")


class Candidate(NamedTuple):
    """A folder that may hold a toolkit: how opreg came to it, and the toolkit or what is wrong with it."""

    path: Path
    why: str
    outcome: Toolkit | UserError


class Choice(NamedTuple):
    """The toolkit to use and why, or None and why there is none."""

    toolkit: Toolkit | None
    why: str


def choose_toolkit(settings: Settings) -> Choice:
    """Raises UserError if the user named a toolkit that cannot be used. Another never takes its place."""
    if settings.cann:
        return Choice(_named(settings), f"cann={settings.cann}")
    if home := settings.environ.get("ASCEND_HOME_PATH"):
        try:
            return Choice(_at(settings.root / home), "ASCEND_HOME_PATH")
        except UserError as error:
            (problem,) = error.problems
            remedy = f"{problem.remedy}\nor unset the variable, or build without CANN: target=host"
            raise UserError(f"ASCEND_HOME_PATH: {problem.message}", remedy=remedy) from None
    found = candidates(settings.environ)
    for candidate in found:
        if isinstance(candidate.outcome, Toolkit):
            return Choice(candidate.outcome, candidate.why)
    faults = [each.outcome.problems[0].message for each in found if isinstance(each.outcome, UserError)]
    return Choice(None, f"no usable CANN: {faults[0]}" if faults else "no CANN toolkit found")


def installed(environ: Mapping[str, str], wanted: Version) -> Toolkit | None:
    """The toolkit of exactly that release, else the newest whose name starts so."""
    toolkits = [each.outcome for each in candidates(environ) if isinstance(each.outcome, Toolkit)]
    matching = [toolkit for toolkit in toolkits if toolkit.version.starts_with(wanted)]
    exact = [toolkit for toolkit in matching if toolkit.version.rest == wanted.rest]
    return max(exact or matching, key=lambda toolkit: toolkit.version.order, default=None)


def candidates(environ: Mapping[str, str]) -> list[Candidate]:
    """All toolkits in sight, usable or not, in the order of preference."""
    found = [_candidate(path, name) for name, path in _variables(environ) if looks_like_toolkit(path)]
    for prefix in prefixes(environ):
        found += _under(prefix)
    unique: dict[str, Candidate] = {}
    for each in found:
        root = each.outcome.root if isinstance(each.outcome, Toolkit) else each.path
        unique.setdefault(os.path.realpath(root), each)
    return list(unique.values())


def prefixes(environ: Mapping[str, str]) -> list[Path]:
    """The folders that the installer puts toolkits in. A user's own comes before the system's."""
    found = []
    for _, path in _variables(environ):
        found.append(path.parent.parent if path.parent.name == "ascend-toolkit" else path.parent)
    if home := environ.get("HOME"):
        found.append(Path(home, "Ascend"))
    return list(dict.fromkeys([*found, SYSTEM_PREFIX]))


def watched_places(settings: Settings) -> list[str]:
    """Every file and folder, present or not, whose change could alter the choice of toolkit."""
    roots = [path for _, path in _variables(settings.environ)]
    folders = prefixes(settings.environ)
    if settings.cann:
        roots.append(_root_of(settings.root / settings.cann))
        folders.append(roots[-1])
    places = list(roots)
    for prefix in folders:
        places += [prefix, prefix / "ascend-toolkit"]
        roots += [*(prefix / alias for alias in _ALIASES), *_children(prefix)]
    for root in filter(looks_like_toolkit, roots):
        places += probed_places(root, host_machine())
    return list(dict.fromkeys(map(str, places)))


def _named(settings: Settings) -> Toolkit:
    path = settings.root / settings.cann
    wanted = Version.parse(settings.cann.removeprefix("cann-").removeprefix("v"))
    if not wanted or looks_like_toolkit(path):
        return _at(path)
    if toolkit := installed(settings.environ, wanted):
        return toolkit
    seen = [
        f"found {each.outcome.version.name} in {each.outcome.root}"
        if isinstance(each.outcome, Toolkit)
        else each.outcome.problems[0].message
        for each in candidates(settings.environ)
    ]
    looked = f"looked in {', '.join(map(str, prefixes(settings.environ)))}"
    remedy = "\n".join([*seen, looked, "install that release, or give its folder: cann=PATH"])
    raise UserError(f"no usable CANN {settings.cann} is installed", remedy=remedy)


def _at(path: Path) -> Toolkit:
    """The toolkit that a path means: its root, a file or folder just inside, or the prefix above it."""
    root = _root_of(path)
    if looks_like_toolkit(root) or not (found := _under(root)):
        return open_toolkit(root, host_machine())
    if isinstance(outcome := found[0].outcome, UserError):
        raise outcome
    return outcome


def _root_of(path: Path) -> Path:
    inside = path.name in ("set_env.sh", "x86_64-linux", "aarch64-linux")
    return path.parent if inside else path


def _under(prefix: Path) -> list[Candidate]:
    """The toolkits in a prefix: the installer's own choice first, then the usable ones from the newest."""
    aliases = [prefix / alias for alias in _ALIASES if looks_like_toolkit(prefix / alias)]
    others = [_candidate(path, f"being the newest in {prefix}") for path in _children(prefix)]
    usable = [(each.outcome.version.order, each) for each in others if isinstance(each.outcome, Toolkit)]
    return [
        *(_candidate(path, str(path)) for path in aliases),
        *(each for _, each in sorted(usable, key=lambda pair: pair[0], reverse=True)),
        *(each for each in others if not isinstance(each.outcome, Toolkit)),
    ]


def _children(prefix: Path) -> list[Path]:
    try:
        paths = [*prefix.glob("cann-*"), *prefix.glob("[0-9]*.*"), *prefix.glob("ascend-toolkit/[0-9]*")]
    except OSError:
        return []
    return sorted(filter(looks_like_toolkit, paths))


def _candidate(path: Path, why: str) -> Candidate:
    try:
        return Candidate(path, why, open_toolkit(path, host_machine()))
    except UserError as error:
        return Candidate(path, why, error)


def _variables(environ: Mapping[str, str]) -> list[tuple[str, Path]]:
    named = [(name, Path(environ[name])) for name in VARIABLES[:4] if environ.get(name)]
    return [(name, path.parent if name == "ASCEND_OPP_PATH" else path) for name, path in named]
