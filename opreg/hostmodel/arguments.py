"""Reads bisheng's command line."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opreg.hardware import ARCHITECTURES
from opreg.hostmodel import DriverError

_SOURCES = (".asc", ".cce", ".cpp", ".cc", ".cxx", ".c")
_DEVICE_LANGUAGES = ("asc", "cce")
_WITH_VALUE = (
    *("-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include", "-L", "-l", "-o", "-x"),
    *("-MF", "-MT", "-MQ", "-mllvm", "-Xlinker", "-Xclang"),
)
_DEVICE_ONLY = (
    "--cce-",
    "--asc-",
    "--run-mode",
    "--sanitizer",
    "-lineinfo",
    "--aicore-only",
    "-fno-jump-tables",
)
_SIDES = ("-Xhost-start", "-Xhost-end", "-Xaicore-start", "-Xaicore-end")
# These would change results.
_UNSAFE_MATH = ("-ffast-math", "-ffp-contract", "-funsafe-math-optimizations", "-ffinite-math-only")
_OLD_ARCHITECTURES = {each.cce_name: each.number for each in ARCHITECTURES.values()}
# The values of --npu-arch that the host model has.
MODELLED = tuple(each.flag_name for each in ARCHITECTURES.values() if each.host_model)

# The host model's library stands in for all of these.
CANN_LIBRARIES = frozenset(
    {
        *(
            "ascendcl",
            "acl_rt",
            "ascendc_runtime",
            "runtime",
            "profapi",
            "unified_dlog",
            "mmpa",
            "ascend_dump",
        ),
        *("c_sec", "error_manager", "tiling_api", "register", "platform", "graph_base", "graph", "exe_graph"),
        *(
            "nnopbase",
            "ascend_hal",
            "ascendalog",
            "ge_common_base",
            "opp_registry",
            "rt2_registry",
            "metadef",
        ),
    }
)


class Source(NamedTuple):
    path: str
    device: bool


class CoreRules(NamedTuple):
    """How a kernel gets its core type. The layout fixture sets all but the first, as its release would have them."""

    cores: str = ""  # vec, cube or mix, where the older dialect says so
    deduces: str = "always"  # for a kernel that states none: or `alone` in its unit, or `never`
    qualifiers: bool = True  # whether __vector__, __cube__ and __mix__ state one
    stub: bool = True  # whether a launch stub sets up a `__kfc_workspace__`


class Command:
    """What a command line asks for, with the options sorted by the tool that takes them."""

    def __init__(self) -> None:
        self.product = "program"  # or object, shared, static
        self.output = ""
        self.sources: list[Source] = []
        self.arch: int | None = None
        self.soc = ""
        self.core_rules = CoreRules()
        self.auto_sync = True
        self.optimization = "-O1"
        self.options: list[str] = []  # for the compiler
        self.includes: list[str] = []
        self.quote_includes: list[str] = []
        self.link: list[str | Source] = []  # inputs and options, in their order
        self.writes_depfile = False
        self.depfile = ""
        self.targets: list[str] = []


def parse_arguments(words: Sequence[str]) -> Command:
    """Raises DriverError for a command line that bisheng would refuse, or that the host model cannot serve."""
    command = Command()
    language = "none"
    for flag, value in _options(words):
        if flag in ("-x", "--asc-aicore-lang", "--cce-aicore-lang"):
            language = value or "asc"
        elif not flag.startswith("-"):
            _add_input(command, flag, language)
        elif not _read_target(command, flag) and not _read_output(command, flag, value):
            _pass_on(command, flag, value)
    if not command.link or all(isinstance(word, str) and word.startswith("-") for word in command.link):
        raise DriverError(
            f"no input files\n  name a source, as in: opreg compile add.asc -o add --npu-arch={MODELLED[0]}"
        )
    if command.product == "object" and command.output and len(command.sources) > 1:
        raise DriverError("-c with -o takes one source\n  compile each source by itself, or leave out -o")
    if command.product == "object" and not command.sources:
        raise DriverError(f"-c needs a source, which ends in one of {', '.join(_SOURCES)}")
    if any(
        command.output and Path(command.output).resolve() == Path(s.path).resolve() for s in command.sources
    ):
        raise DriverError(f"the output {command.output} would overwrite the source\n  give -o another name")
    return command


def _options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each option with its value, whether that is joined to it or is the next word."""
    rest = iter([each for word in words for each in _expand(word)])
    for word in rest:
        if word in _WITH_VALUE or word in ("--npu-arch", "--npu-soc"):
            value = next(rest, None)
            if value is None:
                raise DriverError(f"{word} needs a value")
            yield (f"{word}={value}", "") if word.startswith("--") else (word, value)
        elif word in ("-lib", "-lineinfo"):
            yield word, ""
        else:
            flag = next((each for each in _WITH_VALUE if word.startswith(each)), word)
            yield flag, word[len(flag) :]


def _expand(word: str) -> list[str]:
    if not word.startswith("@"):
        return [word]
    try:
        return shlex.split(Path(word[1:]).read_text(encoding="utf-8", errors="surrogateescape"))
    except (OSError, ValueError) as error:
        raise DriverError(f"cannot read the arguments in {word[1:]}: {error}") from None


def _add_input(command: Command, path: str, language: str) -> None:
    if not Path(path).is_file():
        raise DriverError(f"{path}: no such file")
    built = path.endswith((".o", ".a", ".so")) or ".so." in Path(path).name
    if built or (language == "none" and not path.endswith(_SOURCES)):
        command.link.append(path)
        return
    device = language in _DEVICE_LANGUAGES or (language == "none" and path.endswith((".asc", ".cce")))
    command.sources.append(Source(path, device))
    command.link.append(command.sources[-1])


def _read_target(command: Command, flag: str) -> bool:
    name, _, value = flag.partition("=")
    if name == "--npu-soc":
        command.soc = value
    elif name in ("--npu-arch", "--cce-aicore-arch"):
        match = re.fullmatch(rf"dav-(?:(\d{{4}})|({'|'.join(_OLD_ARCHITECTURES)})(?:-(vec|cube))?)", value)
        if not match:
            raise DriverError(
                f'unknown architecture "{value}"\n  the host model has {" and ".join(MODELLED)}'
            )
        command.arch = int(match[1]) if match[1] else _OLD_ARCHITECTURES[match[2]]
        command.core_rules = command.core_rules._replace(cores=(match[3] or "mix") if match[2] else "")
    elif name == "--opreg-deduces":
        command.core_rules = command.core_rules._replace(deduces=value)
    elif name == "--opreg-no-stub":
        command.core_rules = command.core_rules._replace(stub=False)
    elif name == "--opreg-no-qualifiers":
        command.core_rules = command.core_rules._replace(qualifiers=False)
    elif name == "--cce-auto-sync":
        command.auto_sync = value not in ("off", "false")
    elif name == "--enable-simt":
        raise DriverError("--enable-simt: the host model has no SIMT interfaces")
    else:
        return False
    return True


def _read_output(command: Command, flag: str, value: str) -> bool:
    if flag in ("-c", "-dc"):
        command.product = "object"
    elif flag in ("-shared", "--shared", "-lib", "--cce-build-static-lib"):
        if command.product != "object":
            command.product = "shared" if flag.endswith("shared") else "static"
    elif flag == "-o":
        command.output = value
    elif flag in ("-MD", "-MMD"):
        command.writes_depfile = True
    elif flag == "-MF":
        command.depfile = value
    elif flag in ("-MT", "-MQ"):
        command.targets += [flag, value]
    elif flag in ("-E", "-S", "-M", "-MM"):
        raise DriverError(f"{flag} is not supported: the host model builds objects, libraries and programs")
    else:
        return False
    return True


def _pass_on(command: Command, flag: str, value: str) -> None:
    if flag.startswith(_DEVICE_ONLY + _UNSAFE_MATH) or flag in (*_SIDES, "-mllvm", "-Xclang"):
        return
    if re.fullmatch(r"-O\w*", flag):
        # The loops are in the library, so more than -O1 buys only compile time.
        command.optimization = "-O0" if flag == "-O0" else "-O1"
    elif flag == "-l":
        command.link += [] if value in CANN_LIBRARIES else [f"-l{value}"]
    elif flag in ("-L", "-Xlinker", "-rdynamic") or flag.startswith(("-Wl,", "-fuse-ld", "-static")):
        command.link += [flag, value] if value else [flag]
    else:
        command.options += [flag, value] if value else [flag]
        if flag in ("-I", "-isystem", "-idirafter"):
            command.includes.append(value)
        elif flag == "-iquote":
            command.quote_includes.append(value)
        elif flag.startswith(("-fsanitize", "--coverage", "-stdlib")):
            command.link.append(flag)
