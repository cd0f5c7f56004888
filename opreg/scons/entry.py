"""What `opreg.build()` does. A build with nothing to do imports only this module and what it names here."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import SCons.SConsign
import SCons.Script

from opreg.building.goals import ALIASES, DEPTH
from opreg.building.lock import lock_project
from opreg.building.notes import Notes, announce
from opreg.building.settings_file import read_kept_settings
from opreg.building.stamps import Stamps
from opreg.errors import UserError, escape_unprintable, nearest, raise_errors, suggest
from opreg.files import COVERAGE
from opreg.planning.selection import unmatched
from opreg.planning.settings import plugin_settings
from opreg.registry.index import DERIVED, all_names, forward_of, select_names
from opreg.settings import Settings, read_settings


def declare(own_settings: Collection[str]) -> None:
    escape_unprintable()
    env = SCons.Script.Environment(tools=[])
    SCons.Script.SetOption("no_progress", True)
    root = Path(env.Dir("#").abspath)
    if SCons.Script.GetOption("help"):
        env.Help(_help(root), append=False)
        return
    arguments = [(key, value) for key, value in SCons.Script.ARGLIST if key not in own_settings]
    for alias in ALIASES:
        env.Alias(alias)
    env.Default(env.Alias("smoke"))
    try:
        read_file = partial(
            read_kept_settings,
            save=not (_is_dry() or SCons.Script.GetOption("clean")),
            build_dir=dict(arguments).get("build_dir", os.environ.get("OPREG_BUILD_DIR") or None),
        )
        settings = read_settings(root, arguments, os.environ, partial(plugin_settings, root), read_file)
        _declare(env, settings, [str(each) for each in SCons.Script.COMMAND_LINE_TARGETS] or ["smoke"])
    except UserError as error:
        print(error, file=sys.stderr)
        env.Exit(2)
    except OSError as error:
        print(f"opreg: {error.filename or 'the build folder'}: {error.strerror}", file=sys.stderr)
        env.Exit(2)


def _is_dry() -> bool:
    return bool(SCons.Script.GetOption("no_exec") or SCons.Script.GetOption("question"))


def _help(root: Path) -> str:
    lines = [f"  {name + '=':<37} {setting.help}" for name, setting in plugin_settings(root).items()]
    return Path(__file__).with_name("help.txt").read_text(encoding="utf-8").format(added="\n".join(lines))


def _declare(env: Any, settings: Settings, targets: Sequence[str]) -> None:
    goals = [target for target in targets if target in ALIASES]
    if "install" in targets:
        goals += _claim_install(env, settings)
    if "package" in targets:
        goals += _claim_package(env, settings.root)
    _refuse_misspelt_aliases(settings.root, targets)
    dry = _is_dry()
    # Only the user's own targets need SCons's database. It goes in the build folder, unless they have moved it.
    if not dry and SCons.SConsign.DB_Name is None:
        (settings.root / settings.state_dir).mkdir(parents=True, exist_ok=True)
        SCons.SConsign.File(str(settings.root / settings.state_dir / "sconsign"))
    if {"wheel", "install", "package"} & set(goals) and not SCons.Script.GetOption("clean"):
        from opreg.scons.wheel import declare_shipping

        declare_shipping(env, settings, goals)
        return
    if not dry:
        lock_project(settings)
    if SCons.Script.GetOption("clean"):
        if goals:
            _clean(settings, dry=dry)
        return
    if "coverage" in goals:
        settings = _for_coverage(settings, dry=dry)
    if not dry and set(goals) & DEPTH.keys():
        # A run that ends before its checks must not leave the last run's passes for CI to read.
        for path in settings.result_files:
            (settings.root / path).unlink(missing_ok=True)
    names = select_names(settings.root, settings.op)
    # Stamps, imports and plans make many objects and little garbage, so frequent collections only cost time.
    gc.set_threshold(50_000)
    stamps = Stamps(settings)
    # Only `build` can be settled by stamps. The user's own targets may depend on it, so it is always declared.
    stamped = set(goals) <= {"build"} and not SCons.Script.GetOption("tree_printers")
    fresh = _read_stamps(stamps, names) if stamped else {}
    # A skip can be an error once the operator is asked for by name.
    fresh = {name: notes for name, notes in fresh.items() if not (notes["skips"] and name in settings.op)}
    if settings.strict:
        fresh = {name: notes for name, notes in fresh.items() if not notes["remarks"]}
    if not settings.op and not dry:
        _remove_orphans(settings, names, fresh)
    if len(fresh) == len(names) and not any(notes["plugin_targets"] for notes in fresh.values()):
        announce(list(fresh.values()))
        selected = sum(bool(notes["soc"]) for notes in fresh.values())
        raise_errors(unmatched(settings, [notes["offers"] for notes in fresh.values()], selected))
        return
    from opreg.scons.session import declare_session

    stale = [name for name in names if name not in fresh]
    declare_session(env, settings, goals, stamps, stale, fresh, dry=dry)


def _read_stamps(stamps: Stamps, names: list[str]) -> dict[str, Notes]:
    """The notes of fresh operators, whose gradients it adds to `names`. Planning finds those of the others."""
    fresh = {}
    for name in names:
        if notes := stamps.fresh(name):
            fresh[name] = notes
            if notes["backward"] and notes["backward"] not in names:
                names.append(notes["backward"])
    return fresh


def _for_coverage(settings: Settings, *, dry: bool) -> Settings:
    """An instrumented object names the place of its counters, so it is compiled here."""
    if settings.target not in ("auto", "host"):
        message = f"coverage is measured on the host model, and the target is {settings.target}"
        raise UserError(message, remedy="add target=host")
    if not dry:
        (settings.root / settings.build_dir / COVERAGE).unlink(missing_ok=True)
    return settings._replace(coverage=True, target="host", executor="")


def _claim_install(env: Any, settings: Settings) -> list[str]:
    """`install` is opreg's alias only if opreg was given a prefix. Otherwise it may be the SConstruct's own target."""
    if settings.prefix:
        env.Alias("install")
        return ["install"]
    import atexit

    @atexit.register
    def explain() -> None:
        failed = [each.node for each in SCons.Script.GetBuildFailures() if str(each.node) == "install"]
        if failed and not failed[0].has_builder():
            print("opreg: to install the operators, write `scons install prefix=DIR`", file=sys.stderr)
            print("  if the SConstruct reads prefix= itself, set OPREG_PREFIX instead", file=sys.stderr)

    return []


def _claim_package(env: Any, root: Path) -> list[str]:
    """`package` is opreg's alias unless the project's scripts have a target of that name, as SCons's Package makes."""
    files = [*root.glob("[Ss][Cc]onstruct*"), *root.glob("SConscript*"), *root.glob("*/SConscript*")]
    scripts = [file.read_text(errors="replace") for file in files if file.is_file()]
    if any(mark in text for text in scripts for mark in ('"package"', "'package'", "Package(")):
        return []
    env.Alias("package")
    return ["package"]


def _refuse_misspelt_aliases(root: Path, targets: Sequence[str]) -> None:
    """The SConstruct may declare a target of its own later, so this holds only where it never spells the word."""
    for target in targets:
        if target in ALIASES:
            continue
        if target in all_names(root):
            remedy = f"an operator is chosen by op={target}"
        elif nearest(target, ALIASES):
            remedy = suggest(target, ALIASES)
        else:
            continue
        scripts = [file.read_text(errors="replace") for file in root.glob("[Ss][Cc]onstruct*")]
        if target.isidentifier() and not any(target in text or "SConscript" in text for text in scripts):
            raise UserError(f'unknown alias "{target}"', remedy=remedy)


def _remove_orphans(settings: Settings, names: Sequence[str], fresh: Mapping[str, Notes]) -> None:
    """Remove what was built for operators that no longer exist. Only a stamp tells that none is derived."""
    folder = settings.root / settings.state_dir / "made"
    known = {*names, *(name + DERIVED for name in names if name not in fresh or not fresh[name]["soc"])}
    made = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
    if orphans := [name for name in made if name[0].isalpha() and name not in known]:
        from opreg.execute.inventory import Inventory

        for name in orphans:
            Inventory(settings).remove(name)


def _clean(settings: Settings, *, dry: bool) -> None:
    from opreg.execute.inventory import Inventory

    inventory = Inventory(settings)
    owners = select_names(settings.root, settings.op) if settings.op else inventory.owners()
    if settings.op:
        owners += [name + DERIVED for name in owners if forward_of(settings.root, name + DERIVED)]
    count = sum((settings.root / path).exists() for owner in owners for path in inventory.files(owner))
    print(f"opreg: {'would remove' if dry else 'removed'} {count} generated file(s)")
    if dry:
        return
    if not settings.op:
        inventory.remove_all()
    for owner in owners if settings.op else ():
        inventory.remove(owner)
