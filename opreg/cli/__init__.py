"""The `opreg` command. parser.py has its grammar, and each other module of this package runs one command.

check_steps.py is a command that a backend offers under its own name.
"""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable, Sequence

from opreg.cli.parser import build_parser
from opreg.errors import UserError, escape_unprintable, suggest
from opreg.planning.settings import project_settings
from opreg.settings import project_root


def main(words: Sequence[str] | None = None) -> int:
    escape_unprintable()
    return guarded(lambda: _run(list(sys.argv[1:] if words is None else words)))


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


def _run(words: list[str]) -> int:
    parser = build_parser()
    if not words or words[0] == "help":
        parser.print_help()
        return 0 if words else 2
    if not words[0].startswith("-") and words[0] not in parser.commands:
        remedy = suggest(words[0], parser.commands, always_list=True)
        raise UserError(f'unknown command "{words[0]}"', remedy=remedy)
    try:
        options = parser.parse_args(words)
    except SystemExit as stop:  # argparse has printed the help, or a mistake
        return int(stop.code or 0)
    command = importlib.import_module(f"{__name__}.{options.module}")
    if "words" in options:
        return int(command.run_words(options.words))
    return int(command.run(options, project_settings(project_root(), options.settings, os.environ)))
