"""Compiles the native torch binding. It serves every operator, so it is built once, into the user's cache."""

from __future__ import annotations

import hashlib
import importlib.metadata
import importlib.util
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock
from packaging.version import Version

from opreg.errors import UserError
from opreg.execute.executor import run_command
from opreg.files.kept import checksum_of, keep, kept
from opreg.runtime.native_files import KERNEL, is_wanted, queue_name
from opreg.settings import Settings
from opreg.toolchain.host import HostToolchain

FOLDER = Path(__file__).parent
_CALL_HEADER = FOLDER.parents[1] / "abi/include/opreg/call.h"
# The first release whose stable interface has lists and text. What is built for it loads into every later one.
_OLDEST_TORCH = Version("2.10.0.dev0")
_TARGET_VERSION = "-DTORCH_TARGET_VERSION=0x020a000000000000"
_FLAGS = ("-shared", "-fPIC", "-O2", "-s", "-fvisibility=hidden", f"-ffile-prefix-map={FOLDER}=opreg")


def native_binding(settings: Settings, target: str) -> list[Path]:
    """Its libraries for a target's tensors, or none if it is turned off or its packages are not installed.

    Raises UserError if it cannot be built.
    """
    torch, torch_npu = package_folder("torch"), package_folder("torch_npu")
    if not is_wanted() or torch is None or Version(importlib.metadata.version("torch")) < _OLDEST_TORCH:
        return []
    if target != "host" and (target != "npu" or torch_npu is None):
        return []
    words = [*kernel_flags(torch), str(FOLDER / "kernel.cpp"), f"-L{torch}/lib", "-ltorch_cpu"]
    libraries = [_built(settings, KERNEL, words)]
    if target == "npu" and torch_npu:
        libraries.append(_built(settings, queue_name(), queue_words(torch, torch_npu)))
    return libraries


def package_folder(name: str) -> Path | None:
    """Found without importing it."""
    spec = importlib.util.find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def kernel_flags(torch: Path) -> list[str]:
    folders = (torch / "include", sysconfig.get_path("include"))
    return [
        "-std=c++17",
        _TARGET_VERSION,
        f"-I{_CALL_HEADER.parents[1]}",
        *(f"-isystem{each}" for each in folders),
    ]


def queue_words(torch: Path, torch_npu: Path) -> list[str]:
    folders = (torch / "include", torch_npu / "include", torch_npu / "include/third_party/acl/inc")
    link = (f"-L{torch}/lib", "-ltorch_cpu", "-lc10", f"-L{torch_npu}/lib", "-ltorch_npu")
    return ["-std=c++20", *(f"-isystem{each}" for each in folders), str(FOLDER / "npu_queue.cpp"), *link]


def _built(settings: Settings, name: str, words: Sequence[str]) -> Path:
    """Its folder is named for what went into it, apart from the places where the packages lie."""
    toolchain = HostToolchain(settings._replace(sanitize=False), "")
    digest = hashlib.sha256(f"{name} {toolchain.identity} {importlib.metadata.version('torch')}".encode())
    for source in sorted([*FOLDER.glob("*.*"), _CALL_HEADER], key=lambda each: each.name):
        digest.update(source.read_bytes())
    library = settings.user_cache / "torch" / digest.hexdigest()[:16] / name
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(library.with_name("lock")):
            if not library.exists() or kept(library.with_name("checksum")) != checksum_of(library):
                _compile([*toolchain.compiler, *_FLAGS, *words], library, settings)
    except OSError as error:
        raise UserError(f"the native torch binding cannot be built: {error}") from None
    return library


def _compile(argv: Sequence[str], library: Path, settings: Settings) -> None:
    if sys.stderr.isatty():
        print("opreg: building the native torch binding, once", file=sys.stderr)
    partial = library.with_name("partial")
    status, log = run_command([*argv, "-o", str(partial)], library.parent, settings.environ)
    if status:
        raise UserError("the native torch binding does not compile", remedy="\n".join(log.splitlines()[:20]))
    partial.replace(library)
    keep(library.with_name("checksum"), checksum_of(library))
