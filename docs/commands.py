"""Writes commands.md from the parsers: `python docs/commands.py`."""

from __future__ import annotations

import argparse
from pathlib import Path

from opreg.cli.parser import CommandParser, build_parser

HEAD = """# Command reference

Generated from the parsers by `python docs/commands.py`. `opreg COMMAND -h` prints the same.

A `key=value` word is a [setting](builds.md#settings), as for `scons`. A command exits with status 2 after a mistake in
its arguments or settings. `opreg --version` prints the version.

Other pages describe [`scons`](builds.md), [`python -m opreg_plugins.apace`](apace.md#checks) and
[`python -m opreg_plugins.tilelang`](tilelang.md#the-interpreter).
"""

# Where the manual says more about each command.
PAGES = {
    "check": "registry.md",
    "compile": "host-model.md#compile-a-program",
    "doctor": "cann.md#opreg-doctor",
    "explain": "registry.md",
    "export": "exporting.md",
    "import": "importing.md",
    "init": "first-operator.md#opreg-init",
    "list": "registry.md",
    "debug": "kernels.md#debugging-with-gdb",
    "new": "first-operator.md#opreg-new",
    "profile": "cann.md#timing-on-a-device",
    "report": "checks.md#reading-a-failure",
    "run": "checks.md#running-on-your-own-arrays",
    "schema": "reference.md",
    "tune": "tuning.md",
    "verify": "cann.md#a-tox-environment-per-release",
}


def _spelling(argument: argparse.Action) -> str:
    value = str(argument.metavar or argument.dest.upper())
    if not argument.option_strings:
        return value
    flag = argument.option_strings[-1]
    return flag if argument.nargs == 0 else f"{flag} {value}"


def _in_usage(argument: argparse.Action) -> str:
    """argparse's own usage line is not used, as it differs between terminals and between Pythons."""
    if argument.nargs == "*":
        return f"[{_spelling(argument)}...]"
    return _spelling(argument) if argument.required else f"[{_spelling(argument)}]"


def _section(name: str, command: CommandParser) -> str:
    arguments = [each for each in command.arguments if each.dest != "help"]
    usage = command.usage or " ".join(["opreg", name, *map(_in_usage, arguments)])
    summary = str(command.description)
    parts = [
        f"## opreg {name}",
        f"{summary[0].upper()}{summary[1:]}. See [{PAGES[name].partition('#')[0]}]({PAGES[name]}).",
        f"```text\n{usage}\n```",
    ]
    if arguments:
        rows = [f"| `{_spelling(each)}` | {each.help} |" for each in arguments]
        parts.append("\n".join(["| Argument | Meaning |", "|---|---|", *rows]))
    if command.epilog:
        is_preformatted = command.formatter_class is argparse.RawDescriptionHelpFormatter
        parts.append(f"```text\n{command.epilog}\n```" if is_preformatted else command.epilog)
    return "\n\n".join(parts)


def commands() -> str:
    return HEAD + "".join(f"\n{_section(*each)}\n" for each in build_parser().commands.items())


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(commands(), encoding="utf-8")
