"""Precompiled headers must change nothing but the time. Each test has its own copy of the model, and its own cache."""

import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from opreg.files.depfile import parse_depfile
from opreg.files.kept import keep, kept
from opreg.hardware import DEFAULT_SOCS
from opreg.hostmodel import FOLDER
from opreg.hostmodel.precompiled import KEPT, Precompiled
from opreg.plan import Flags
from opreg.settings import Settings
from opreg.toolchain.host import HostToolchain

OPENING = '// A comment.\n/* And\n   another. */\n#include "acl/acl.h"\n\n#include <kernel_operator.h>\n'
KERNEL = """
#ifndef VALUE
#define VALUE 1
#endif
__global__ __vector__ void Store7(GM_ADDR y)
{
    AscendC::GlobalTensor<half> out;
    out.SetGlobalBuffer((__gm__ half*)y);
    out.SetValue(K_MAX_SHAPE_DIM, VALUE + AscendC::TMP_UB_SIZE);
}
void Launch(void* y, void* stream) { Store7<<<1, nullptr, stream>>>(y); }
"""


class Bench:
    def __init__(self, root, real):
        self.root = root
        self.include = root / "site/opreg/hostmodel/include"
        self.cache = root / "cache/opreg/headers"
        self.environ = {**os.environ, "XDG_CACHE_HOME": str(root / "cache")}
        shutil.copytree(FOLDER.parent, root / "site/opreg")
        self.cxx = root / real
        self.write(real, f'#!/bin/sh\necho "$*" >> calls\n[ -e hook ] && . ./hook\nexec {real} "$@"\n')
        self.cxx.chmod(0o755)
        self.write("unit.asc", OPENING + KERNEL)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def run(self, *cxxflags, plainly=False, output="unit.o", **settings):
        """The status, the log, the object and the files that the depfile lists."""
        # A header that is younger than a tick of the file system's clock is not trusted.
        time.sleep(0.03 if self.include.stat().st_ctime_ns % 10**9 else 2)
        chosen = Settings(self.root, self.environ, cxx=str(self.cxx), cxxflags=cxxflags, **settings)
        step = HostToolchain(chosen, "").compile("unit.asc", output, DEFAULT_SOCS[0], Flags(), device=True)
        argv = [word.replace(str(FOLDER), str(self.include.parent)) for word in step.argv]
        argv = [word for word in argv if not (plainly and word == "--precompile")]
        done = subprocess.run(argv, cwd=self.root, env=self.environ, capture_output=True, check=False)
        if done.returncode:
            return done.returncode, done.stderr, None, None
        read = set(map(os.path.normpath, parse_depfile((self.root / step.depfile).read_text())))
        return 0, done.stderr, (self.root / output).read_bytes(), read

    def calls(self):
        """What the compiler has been asked since the last time."""
        lines = (self.root / "calls").read_text().splitlines()
        (self.root / "calls").unlink()
        return [
            "make" if "c++-header" in line else "use" if str(self.cache) in line else "plain"
            for line in lines
        ]

    def compile(self, *cxxflags, **settings):
        """Compile both ways, assert that the results are the same, and return the calls of the first."""
        result = self.run(*cxxflags, **settings)
        calls = self.calls()
        assert result == self.run(*cxxflags, plainly=True, **settings)
        assert set(self.calls()) == {"plain"}
        self.status, self.log, self.object, self.read = result
        return calls

    def succeed(self, *cxxflags, **settings):
        calls = self.compile(*cxxflags, **settings)
        assert self.status == 0, self.log.decode()
        return calls


@pytest.fixture(params=["g++", pytest.param("clang++", marks=pytest.mark.slow)])
def bench(request, tmp_path):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    return Bench(tmp_path, request.param)


def test_they_are_made_once_and_the_depfile_lists_the_headers(bench):
    assert bench.succeed() == ["make", "use"]
    assert bench.succeed("-Isome/folder") == ["use"]
    assert {"unit.asc", str(bench.include / "model/vector.h")} <= bench.read


def test_units_that_start_together_share_one(bench):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda name: bench.run(output=f"{name}.o"), "abc"))
    assert [result[0] for result in results] == [0, 0, 0]
    assert sorted(bench.calls()) == ["make", "use", "use", "use"]


def test_a_change_to_the_model_is_noticed(bench):
    bench.succeed()
    before, header = bench.object, bench.include / "model/builtins.h"
    status = header.stat()
    header.write_text(header.read_text().replace("TMP_UB_SIZE = 8", "TMP_UB_SIZE = 4"))
    os.utime(header, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert bench.succeed() == ["make", "use"]
    assert bench.object != before
    bench.write(bench.include / "stdint.h", "#include_next <stdint.h>\n#undef VALUE\n#define VALUE 5\n")
    assert bench.succeed() == ["make", "use"]


def test_a_header_that_changes_while_it_is_compiled_is_not_kept(bench):
    header = bench.include / "model/builtins.h"
    edit = f"sed -i 's/TMP_UB_SIZE = 8/TMP_UB_SIZE = 4/' {header}"
    bench.write("hook", f'rm hook; {bench.cxx.name} "$@"; {edit}; exit\n')
    assert bench.succeed() == ["make", "plain"]
    assert bench.succeed() == ["make", "use"]


def test_only_macros_that_the_headers_mention_need_their_own(bench):
    bench.succeed()
    objects = {bench.object}
    assert bench.succeed("-DStore7=Renamed") == ["use"]
    objects.add(bench.object)
    assert bench.succeed("-DK_MAX_SHAPE_DIM=3") == ["make", "use"]
    objects.add(bench.object)
    assert len(objects) == 3
    assert bench.succeed("-Wall", "-fno-inline") == ["make", "use"]


@pytest.mark.parametrize(
    "source",
    [
        f"#define K_MAX_SHAPE_DIM 3\n{OPENING}{KERNEL}",
        f'#include "own.h"\n{OPENING}{KERNEL}',
        "// A comment that goes on: \\\n#include <kernel_operator.h>\nnamespace AscendC { int TPipe; }\n",
        '#include "acl/acl.h"\nnamespace AscendC { int TPipe; }\n',
        OPENING + KERNEL.replace("__vector__", "__mix__(1, 2)"),
    ],
    ids=["a macro first", "a header first", "a continued comment", "no such include", "two passes"],
)
def test_a_source_that_they_do_not_fit(bench, source):
    bench.write("own.h", "#define K_MAX_SHAPE_DIM 3\n")
    bench.write("unit.asc", source)
    assert set(bench.succeed("-w")) == {"plain"}


def test_options_that_they_do_not_fit(bench):
    bench.write("own.h", "#define K_MAX_SHAPE_DIM 3\n")
    assert bench.succeed(debug=True) == ["plain"]
    assert bench.succeed("-include", "own.h") == ["plain"]


@pytest.mark.parametrize("name", ["kernel_operator.h", "stdint.h"])
@pytest.mark.parametrize("variable", [False, True])
def test_a_users_header_may_shadow_one(bench, name, variable):
    options = [] if variable else ["-Iown"]
    bench.environ |= {"CPATH": str(bench.root / "own")} if variable else {}
    bench.write("own/other.h", "")
    assert bench.succeed(*options) == ["make", "use"]
    before = bench.object
    bench.write(f"own/{name}", f"#include_next <{name}>\n#undef VALUE\n#define VALUE 5\n")
    bench.write("unit.asc", OPENING + KERNEL)
    bench.succeed(*options)
    # CPATH is searched after the model's folder.
    assert (bench.object == before) == (variable and name == "kernel_operator.h")


def test_an_error_reads_as_it_would_without_them(bench):
    bench.write("unit.asc", f"{OPENING}int wrong = AscendC::GetBlockIdx(1, 2, 3);\n")
    assert bench.compile() == ["make", "use", "plain"]
    assert bench.log.count(b"error: ") == 1
    assert bench.compile() == ["use", "plain"]


def test_warnings_are_kept(bench):
    bench.write("unit.asc", f"{OPENING}#warning from the unit\n")
    assert bench.succeed() == ["make", "use"]
    assert b"from the unit" in bench.log
    with (bench.include / "model/builtins.h").open("a") as header:
        header.write("#warning from the model\n")
    assert [b"from the model" in bench.run()[1] for _ in range(2)] == [True, True]
    assert bench.calls() == ["make", "plain", "plain"]


@pytest.mark.parametrize("pattern", ["*/*.gch", "*/index"])
def test_a_damaged_file_is_made_again(bench, pattern):
    bench.succeed()
    (file,) = bench.cache.glob(pattern)
    os.truncate(file, file.stat().st_size // 2)
    assert bench.succeed() == ["make", "use"]


def test_a_changed_byte_is_noticed_whatever_the_times_say(bench):
    bench.succeed()
    (index,) = bench.cache.glob("*/index")
    index.write_bytes(index.read_bytes().replace(b" define ", b" defime "))
    assert bench.succeed() == ["make", "use"]
    (compiled,) = bench.cache.glob("*/*.gch")
    compiled.write_bytes(compiled.read_bytes()[:-1] + b"?")
    found = Precompiled(*kept(index))
    del found.statuses[str(compiled)]
    keep(index, tuple(found))
    assert bench.succeed() == ["make", "use"]


def test_one_that_the_compiler_refuses_is_made_again(bench):
    bench.write("hook", f'rm hook; exec {bench.cxx.name} "$@" -fno-exceptions\n')
    assert bench.succeed() == ["make", "use", "plain"]
    assert bench.succeed() == ["make", "use"]


def test_a_cache_that_cannot_be_written_is_no_error(bench):
    bench.write("cache", "a file in the folder's place")
    assert bench.succeed() == ["plain"]


def test_the_least_recently_used_go(bench):
    bench.succeed()
    (first,) = bench.cache.iterdir()
    os.utime(first, (0, 0))
    for index in range(1, KEPT):
        (bench.cache / str(index)).mkdir()
        os.utime(bench.cache / str(index), (index, index))
    bench.succeed()
    bench.succeed("-DNDEBUG")
    assert len(list(bench.cache.iterdir())) == KEPT
    assert (first.exists(), Path(bench.cache, "1").exists()) == (True, False)
