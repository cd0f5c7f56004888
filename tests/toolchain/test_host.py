"""The identity of the host's compiler."""

import os
import subprocess
import sys

import pytest

from opreg.settings import Settings
from opreg.toolchain.host import HostToolchain, driver_identity

# The wrapper's text, or what it links to, and the compiler that it runs.
WRAPPERS = {
    "a name on PATH": ('#!/bin/sh\nexec g++ "$@"\n', "bin/g++"),
    "a variable": ('#!/bin/sh\nexec $REAL "$@"\n', "bin/clang++"),
    "a versioned name": ('#!/bin/sh\nexec aarch64-linux-gnu-g++-13 "$@"\n', "bin/aarch64-linux-gnu-g++-13"),
    "an absolute path": ('#!/bin/sh\nREAL=ROOT/opt/real; exec $REAL "$@"\n', "opt/real"),
    "a path with a space": ('#!/bin/sh\nexec "ROOT/my tools/real" "$@"\n', "my tools/real"),
    "a path in the project": ('#!/bin/sh\nexec opt/real "$@"\n', "opt/real"),
    "a path beside it": ('#!/bin/sh\nexec "$(dirname "$0")/../opt/real" "$@"\n', "opt/real"),
    "another script": ('#!/bin/sh\nexec opt/inner "$@"\n', "opt/real"),
    "ccache": ("../opt/ccache", "bin/mycxx"),
    "distcc": ("../opt/distcc", "bin/g++"),
}


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def install(root, wrapper, real):
    program(root / real, "version 1")
    program(root / "opt/inner", '#!/bin/sh\nexec opt/real "$@" || opt/inner\n')
    if wrapper.startswith("#!"):
        program(root / "front/mycxx", wrapper.replace("ROOT", str(root)))
    else:
        (root / "front").mkdir()
        program(root / "front" / wrapper, "a launcher")
        (root / "front/mycxx").symlink_to(wrapper)


def toolchain(root, cxx="mycxx"):
    path = os.pathsep.join(str(root / name) for name in ("front", "bin"))
    return HostToolchain(Settings(root, {"PATH": path}, target="host", cxx=cxx), "")


@pytest.mark.parametrize(("wrapper", "real"), WRAPPERS.values(), ids=WRAPPERS)
def test_a_new_compiler_behind_an_unchanged_wrapper_is_noticed(tmp_path, wrapper, real):
    install(tmp_path, wrapper, real)
    before = toolchain(tmp_path).identity
    assert str(tmp_path / real) in map(os.path.normpath, toolchain(tmp_path).watched)
    program(tmp_path / real, "version 2")
    assert toolchain(tmp_path).identity != before


def test_the_identity_is_the_same_in_any_checkout(tmp_path):
    for name in ("one", "two"):
        install(tmp_path / name, *WRAPPERS["a path beside it"])
    assert toolchain(tmp_path / "one").identity == toolchain(tmp_path / "two").identity


def test_a_plain_compiler_does_not_depend_on_the_others(tmp_path):
    program(tmp_path / "bin/g++", "g++")
    before = toolchain(tmp_path, "g++").identity
    program(tmp_path / "bin/clang++", "clang++")
    assert toolchain(tmp_path, "g++").identity == before


def test_clang_is_known_behind_ccache(tmp_path):
    install(tmp_path, "../opt/ccache", "bin/clang++")
    (tmp_path / "front/mycxx").rename(tmp_path / "front/clang++")
    assert toolchain(tmp_path, "").clang == ("clang++",)


def test_an_edit_to_any_code_of_the_driver_compiles_again(tmp_path):
    code = "import sys, opreg.hostmodel.driver; print(*(m for m in sys.modules if 'hostmodel.' in m or '.cpp.' in m))"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "opreg.files.cpp.lexer" in modules
    seen = set()
    for module in modules:
        file = tmp_path / (module.replace(".", "/") + ".py")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(module)
        seen.add(driver_identity.__wrapped__(tmp_path / "opreg"))
    assert len(seen) == len(modules)
