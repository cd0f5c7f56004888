"""The `opreg` command.

Each command is a module of this package with `SUMMARY`, `configure(parser)` and `run(options, settings)`, which
returns the exit status. A command that parses its own words has `main(words)` instead of the last two.
A module whose name starts with an underscore is not a command, and one that ends in it stands for the name
without it.
"""

from __future__ import annotations

import argparse
import importlib
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Sequence
from types import ModuleType

from opreg.errors import UserError, escape_unprintable, suggest
from opreg.planning.settings import project_settings
from opreg.settings import project_root


def main(words: Sequence[str] | None = None) -> int:
    escape_unprintable()
    return guarded(lambda: _dispatch(list(sys.argv[1:] if words is None else words)))


def guarded(work: Callable[[], int]) -> int:
    """Its exit status. A mistake of the user's, or of the machine's, is printed without a traceback."""
    try:
        return work()
    except UserError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"opreg: {error.filename or 'error'}: {error.strerror or error}", file=sys.stderr)
        return 2


def _commands() -> dict[str, str]:
    return {
        each.name.rstrip("_"): each.name for each in pkgutil.iter_modules(__path__) if each.name[0] != "_"
    }


def _load(command: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{_commands()[command]}")


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["--version"]:
        from importlib.metadata import version

        print(f"opreg {version('opreg')}")
        return 0
    if not words or words[0] in ("-h", "--help", "help"):
        print("usage: opreg COMMAND [key=value...]\n")
        print("\n".join(f"  {name:9}{_load(name).SUMMARY}" for name in _commands()))
        print("\n`opreg COMMAND -h` describes a command, and `scons -h` the settings.")
        return 0 if words else 2
    name, *rest = words
    if name not in _commands():
        raise UserError(f'unknown command "{name}"', remedy=suggest(name, _commands(), always_list=True))
    command = _load(name)
    if hasattr(command, "main"):
        return int(command.main(rest))
    return run_command(command, f"opreg {name}", rest)


def run_command(command: ModuleType, program: str, words: list[str]) -> int:
    """Parse a command's own arguments and the settings among them, and run it."""
    parser = argparse.ArgumentParser(program, description=command.SUMMARY, allow_abbrev=False)
    command.configure(parser)
    own, arguments = _split_settings(parser, words)
    options = parser.parse_intermixed_args(own)
    return int(command.run(options, project_settings(project_root(), arguments, os.environ)))


def _split_settings(
    parser: argparse.ArgumentParser, words: list[str]
) -> tuple[list[str], list[tuple[str, str]]]:
    """A `key=value` word is a setting, unless it is the value of the option before it."""
    valued = {flag for action in parser._actions if action.nargs != 0 for flag in action.option_strings}
    own, settings = [], []
    for before, word in zip(["", *words], words, strict=False):
        setting = re.fullmatch(r"([\w-]+)=(.*)", word, re.DOTALL)
        if setting and before not in valued and not word.startswith("-"):
            settings.append((setting[1], setting[2]))
        else:
            own.append(word)
    return own, settings
