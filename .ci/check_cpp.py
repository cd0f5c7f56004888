"""Holds C and C++ files to clang-format, and to -Wall -Wextra with both compilers.

It takes the files that its arguments name, or else every file that older-cpp.txt does not list. As with a system
header, a warning inside an older file does not count.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from opreg.toolchain import torch_binding

ROOT = Path(__file__).resolve().parents[1]
SUFFIXES = (".c", ".cc", ".cpp", ".asc", ".h", ".hpp")
COMPILERS = ("g++", "clang++")
WARNINGS = ("-Wall", "-Wextra")
MODEL_SOURCES = ROOT / "opreg/hostmodel/src"
INCLUDES = [f"-I{each}" for top in ("opreg", "plugins") for each in sorted(ROOT.glob(f"{top}/**/include"))]
# The release's own header, byte for byte.
EXEMPT = {"tests/released/calls/released/opreg/call.h"}
# It holds only names, so its operator cannot be built.
COMPILED_ALONE = {ROOT / "tests/released/keys/operators/catlass_quant/own.hpp"}
# They include what `scons install` writes. Their test compiles them, with these warnings as errors.
INSTALL_CALLERS = {ROOT / "examples/cmake-project/main.c"}
# It needs torch_npu's headers. Its test compiles it against them, with these warnings as errors.
NPU_QUEUE = {torch_binding.FOLDER / "npu_queue.cpp"}
# They include headers that an apace operator's build writes, and the tests of its kinds compile them.
APACE_HEADERS = set(ROOT.glob("plugins/apace/*/*apace*/*.h"))
# Their tests show that they are refused.
REFUSED = {ROOT / "tests/hostmodel/kernels" / name for name in ("refused.asc", "subset.asc", "sides.asc")}
REFUSED |= {
    ROOT / "opreg/hostmodel/include" / name for name in ("simt_api/asc_simt.h", "tensor_api/tensor.h")
}
FOR_THE_950 = {ROOT / "tests/hostmodel" / name for name in ("kernels/registers.asc", "timing/functions.asc")}
FOR_THE_950.add(ROOT / "plugins/ascendc/formula/include/opreg/formula/chains.h")
# The whole of a header that is only another name for the model's main one.
OTHER_NAME = '#pragma once\n\n#include "kernel_operator.h"\n'
# `opreg compile` would also hold the tests' kernels to the device's subset of C++, which they need not keep to.
DRIVER = """
import os, pathlib, sys
from opreg.settings import Settings
from opreg.toolchain.standalone import run_driver
sys.exit(run_driver(sys.argv[2:], Settings(pathlib.Path.cwd(), os.environ, cxx=sys.argv[1])))
"""


def new_files() -> list[Path]:
    older = (ROOT / ".ci/older-cpp.txt").read_text().splitlines()
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = set(subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"))
    return sorted(ROOT / name for name in names.difference(older, EXEMPT) if name.endswith(SUFFIXES))


def operator_of(file: Path) -> Path | None:
    """The registry file of the operator whose folder holds it."""
    for folder in file.parents:
        entry = folder.parent.parent / f"registry/{folder.name}.yaml"
        if folder.parent.name == "operators" and entry.exists():
            return entry
    return None


def command(file: Path, compiler: str, scratch: Path) -> list[str]:
    """The command that compiles it. What that needs is written to `scratch`."""
    entry = operator_of(file)
    if entry and file not in COMPILED_ALONE:  # only its build has the generated headers
        for name in ("registry", "operators"):
            shutil.copytree(entry.parents[1] / name, scratch / name)
        (scratch / "SConstruct").write_text("import opreg\nopreg.build()\n")
        settings = [f"op={entry.stem}", "target=host", f"cxx={compiler}", f"cxxflags={' '.join(WARNINGS)}"]
        return [sys.executable, "-m", "SCons", "-Q", "build", *settings]
    if file.suffix == ".c":
        return [compiler, "-xc", "-c", *WARNINGS, *INCLUDES, str(file)]
    (scratch / "unit.asc").write_text(f'#include "{file}"\n')
    words = ["-c", "unit.asc", *WARNINGS, *INCLUDES]
    if file.is_relative_to(torch_binding.FOLDER):
        flags = torch_binding.kernel_flags(torch_binding.package_folder("torch"))
        return [compiler, "-xc++", "-fsyntax-only", *flags, *words[1:]]
    if file.is_relative_to(MODEL_SOURCES):
        return [compiler, "-xc++", "-std=c++17", "-O2", "-fopenmp-simd", f"-I{MODEL_SOURCES}", *words]
    arch = 3510 if file in FOR_THE_950 else 2201
    return [sys.executable, "-c", DRIVER, compiler, f"--npu-arch=dav-{arch}", *words]


def faults(file: Path, compiler: str) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        argv = command(file, compiler, Path(scratch))
        done = subprocess.run(argv, cwd=scratch, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        return [f"{file}: {compiler} cannot compile it\n{done.stdout}"]
    warnings = re.findall(r"^ *(.+?)(:\d+:\d+: warning: .*)", done.stdout, re.MULTILINE)
    return [f"{file}{rest} ({compiler})" for path, rest in warnings if file.match(os.path.normpath(path))]


def main() -> int:
    files = [Path(name).resolve() for name in sys.argv[1:]] or new_files()
    unformatted = subprocess.run(["clang-format", "--dry-run", "--Werror", *files]).returncode
    compiled = [file for file in files if file not in INSTALL_CALLERS | NPU_QUEUE | APACE_HEADERS | REFUSED]
    compiled = [file for file in compiled if file.read_text() != OTHER_NAME]
    with ThreadPoolExecutor(2) as pool:
        found = [f for each in pool.map(lambda job: faults(*job), product(compiled, COMPILERS)) for f in each]
    for fault in dict.fromkeys(found):
        print(fault)
    print(f"checked {len(files)} C and C++ files")
    return 1 if unformatted or found else 0


if __name__ == "__main__":
    sys.exit(main())
