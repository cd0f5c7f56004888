"""The grammar of the `opreg` command. It imports no command, so that help and start-up stay quick.

The module of this package that a command names has `run(options, settings)`, which returns the exit status.
That of a `verbatim` command has `run_words(words)`.
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from opreg.hardware import DEFAULT_SOCS

_COMPILE = """Takes bisheng's arguments:
  opreg compile add.asc -o add --npu-arch={0.architecture.flag_name}            a program
  opreg compile -c add.asc -o add.o --npu-arch={0.architecture.flag_name}       an object; \
-shared and -lib give libraries
  opreg compile add.o main.cpp -o add                         a program from objects and host sources

{0.architecture.flag_name} models {0.name} and {1.architecture.flag_name} {1.name}, \
unless soc= or --npu-soc= names another part."""


class CommandParser(argparse.ArgumentParser):
    """One command's arguments, in any order. Its `key=value` words become `options.settings`.

    With `verbatim`, the words belong to another program, and become `options.words` unread.
    """

    def __init__(self, prog: str, verbatim: bool = False, **keywords: Any) -> None:
        self.arguments: list[argparse.Action] = []
        self._verbatim = verbatim
        self._is_parsing = False
        super().__init__(prog, allow_abbrev=False, **keywords)

    def add_argument(self, *args: Any, **keywords: Any) -> argparse.Action:
        self.arguments.append(super().add_argument(*args, **keywords))
        return self.arguments[-1]

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        if self._is_parsing:  # parse_intermixed_args calls back
            return super().parse_known_args(args, namespace)
        if self._verbatim:
            if not args or "-h" in args or "--help" in args:
                self.print_help()
                self.exit(0 if args else 2)
            options, _ = super().parse_known_args([], namespace)
            options.words = list(args)
            return options, []
        own, settings = self._split_settings(args)
        self._is_parsing = True
        try:
            options = self.parse_intermixed_args(own, namespace)
        finally:
            self._is_parsing = False
        options.settings = settings
        return options, []

    def _split_settings(self, words: Iterable[str]) -> tuple[list[str], list[tuple[str, str]]]:
        """A `key=value` word is a setting, unless it is the value of the option before it."""
        valued = {flag for each in self.arguments if each.nargs != 0 for flag in each.option_strings}
        own, settings, before = [], [], ""
        for word in words:
            setting = re.fullmatch(r"(\w[\w-]*)=(.*)", word, re.DOTALL)
            if setting and before not in valued:
                settings.append((setting[1], setting[2]))
            else:
                own.append(word)
            before = word
        return own, settings


class ProgramParser(argparse.ArgumentParser):
    """The whole command line. `commands` holds each command's parser, by its name."""

    def __init__(self) -> None:
        super().__init__(
            "opreg",
            usage="opreg COMMAND [key=value...]",
            epilog="`opreg COMMAND -h` describes a command, and `scons -h` the settings.",
            allow_abbrev=False,
        )
        self.add_argument("--version", action=_Version, nargs=0, help="show opreg's version and exit")
        self.commands: dict[str, CommandParser] = {}
        self._adder = self.add_subparsers(
            title="commands", metavar="COMMAND", prog="opreg", required=True, parser_class=CommandParser
        )

    def add_command(self, name: str, summary: str, module: str = "", **keywords: Any) -> CommandParser:
        """`module` runs it, if that is not spelt as the command is."""
        command = self._adder.add_parser(name, help=summary, description=summary, **keywords)
        command.set_defaults(module=module or name)
        self.commands[name] = command
        return command


class _Version(argparse.Action):
    """Looks the version up only when it is asked for: that takes longer than the rest of start-up."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, values: Sequence[Any] | None, flag: Any = None
    ) -> NoReturn:
        from importlib.metadata import version

        print(f"opreg {version('opreg')}")
        parser.exit()


def build_parser() -> ProgramParser:
    """Every command, with all its arguments."""
    parser = ProgramParser()

    command = parser.add_command("check", "validate operators, hardware limits included, compiling nothing")
    command.add_argument("names", nargs="*", metavar="NAME", help="the same as op=")

    parser.add_command(
        "compile",
        "build an Ascend C program on the host model, from bisheng's arguments",
        usage="opreg compile ARGS... [soc=NAME] [cxx=COMPILER]",
        epilog=_COMPILE.format(*DEFAULT_SOCS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        verbatim=True,
    )

    command = parser.add_command(
        "doctor", "show what was found, where it was looked for, and how to mend what is missing"
    )
    command.add_argument("--no-probes", action="store_true", help="only look at files, and run no compiler")

    command = parser.add_command(
        "explain", "show an operator's variants, buffer budgets and commands, running none"
    )
    command.add_argument("name", metavar="NAME", help="the operator")
    command.add_argument("--json", action="store_true", help="print the same as JSON")
    command.add_argument(
        "--ir", action="store_true", help="print each stage of a formula's compilation instead"
    )

    command = parser.add_command(
        "export",
        "write an operator as a CANN operator project, which needs no opreg",
        epilog="soc= chooses the chip, and dtype= and profile= the variants.",
    )
    command.add_argument("name", metavar="NAME", help="the operator")
    command.add_argument("folder", type=Path, metavar="FOLDER", help="where the project's files go")
    command.add_argument(
        "--layout",
        choices=("msopgen", "ops-math"),
        default="msopgen",
        help="a project that builds alone, which is the default, or a folder for ops-math",
    )

    command = parser.add_command(
        "import",
        "turn an existing operator, a definition or a case list into registry files",
        module="import_",
        epilog="op= names the operator, in place of the name in the file.",
    )
    command.add_argument(
        "file",
        type=Path,
        metavar="PATH",
        help="an operator's folder or a repository of them, msopgen's or ATK's JSON, or a CSV file of cases",
    )

    command = parser.add_command("init", "start a project, with a sample operator")
    command.add_argument(
        "folder", nargs="?", type=Path, default=Path(), help="the default is the current one"
    )

    command = parser.add_command("list", "show the operators", module="list_")
    command.add_argument("names", nargs="*", metavar="NAME", help="the same as op=")

    command = parser.add_command(
        "new", "add a working operator to edit", epilog="backend= chooses the backend, and dtype= the types."
    )
    command.add_argument("name", nargs="?", metavar="NAME", help="without it, the starters are listed")
    command.add_argument(
        "starter",
        nargs="?",
        metavar="STARTER",
        help="formula (the default), kernel, a kind, or a shipped operator",
    )
    command.add_argument("--formula", metavar="TEXT", help='such as "y = x * sigmoid(x)"')

    command = parser.add_command(
        "debug",
        "run one case under gdb, on the host model, and stop at a line of the kernel",
        epilog="dtype= and profile= choose the variant, and case= and seed= the case.",
    )
    command.add_argument("name", metavar="NAME", help="the operator")
    command.add_argument("--at", required=True, metavar="FILE:LINE", help="where to stop, as for gdb's break")
    command.add_argument(
        "--tensor",
        dest="tensors",
        action="append",
        default=[],
        metavar="x[@COUNT]",
        help="print this LocalTensor there and leave gdb",
    )

    command = parser.add_command("profile", "sum up what msprof wrote, for any program")
    command.add_argument("path", type=Path, help="msprof's output folder, or a CSV file in it")

    parser.add_command("report", "write build/report.html from the last results")

    command = parser.add_command("run", "build an operator if need be, and run it on arrays in .npy files")
    command.add_argument("name", metavar="NAME", help="the operator")
    for flag, dest, form, text in (
        ("--in", "inputs", "x=x.npy", "an input, and the file that holds it"),
        ("--out", "outputs", "y=y.npy", "an output, and the file to write"),
        ("--attr", "attrs", "eps=1e-5", "the value of an attr"),
    ):
        command.add_argument(flag, dest=dest, action="append", default=[], metavar=form, help=text)

    parser.add_command("schema", "print the JSON Schema of a registry file, for editors")

    command = parser.add_command("tune", "search an operator's legal tilings, and rank them per shape")
    command.add_argument("name", metavar="NAME", help="the operator")
    command.add_argument(
        "--budget", default="16", help="new tilings to try (16), or a time such as 90s, 10m or 1h"
    )
    command.add_argument(
        "--write", action="store_true", help="add the winners to the registry file as profiles"
    )

    command = parser.add_command(
        "verify",
        "build and check against one CANN release, or against its layout fixture if it is not installed",
        epilog="Without op= or backend=, it takes one operator per backend. REQUIRE_CANN=1 forbids the fixture.",
    )
    command.add_argument("release", help="such as 8.5 or 8.3.RC2")
    command.add_argument("aliases", nargs="*", metavar="ALIAS", help="as for scons; the default is test")
    return parser
