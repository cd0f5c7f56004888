"""The compile step of the host target: `python -IS __main__.py COMPILER SOC [OPTION] [--precompile] ARGS...`.

OPTION is `--counters=DIR`, or `--else=CLANG` for a unit that the compiler refuses.
It may run once for every unit, so it is started by path, without `site`, and is told the SoC's sizes.
With `--serve` alone, it takes one such command after another from a build.
"""

import shlex
import sys
from pathlib import Path


def main(words: list[str]) -> int:
    from opreg.hostmodel import DriverError
    from opreg.hostmodel.arguments import parse_arguments
    from opreg.hostmodel.driver import CommandError, Driver

    compiler, soc, *rest = words
    counters = Path(rest.pop(0).partition("=")[2]) if rest[0].startswith("--counters=") else None
    clang = rest.pop(0).partition("=")[2] if rest[0].startswith("--else=") else None
    precompile = rest[0] == "--precompile"
    try:
        command = parse_arguments(rest[precompile:])
        driver = Driver(shlex.split(compiler), soc, command, precompile=precompile)
        if counters:
            driver.compile_with_counters(command.sources[0], command.output, counters)
        elif clang:
            driver.compile_or(Driver([clang], soc, command), command.sources[0], command.output)
        else:
            driver.compile(command.sources[0], command.output, isolate=True)
    except DriverError as error:
        print(error, file=sys.stderr)
        return 1
    except CommandError as error:
        return error.status
    return 0


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    if sys.argv[1:] == ["--serve"]:
        from opreg.hostmodel.serving import serve

        serve(main)
    else:
        sys.exit(main(sys.argv[1:]))
