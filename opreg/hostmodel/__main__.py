"""The compile step of the host target: `python -IS __main__.py COMPILER SOC [--precompile] ARGS...`.

It runs once for every unit, so it is started by path, without `site`, and is told the SoC's sizes.
"""

import shlex
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

    from opreg.hostmodel import DriverError
    from opreg.hostmodel.arguments import parse_arguments
    from opreg.hostmodel.driver import CommandError, Driver

    try:
        precompile = sys.argv[3] == "--precompile"
        command = parse_arguments(sys.argv[3 + precompile :])
        driver = Driver(shlex.split(sys.argv[1]), sys.argv[2], command, precompile=precompile)
        driver.compile(command.sources[0], command.output, isolate=True)
    except DriverError as error:
        sys.exit(str(error))
    except CommandError as error:
        sys.exit(error.status)
