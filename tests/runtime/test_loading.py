"""Several copies of the host model in one process. Each test has a process, as nothing can be unloaded."""

import re
import shutil
import subprocess
import sys

import pytest

from opreg.outputs.wheel.contents import _build_files

PRELUDE = """
import ctypes, sys
from pathlib import Path
import numpy as np
from opreg.runtime.manifest import Manifest
from opreg.runtime.calling import run_arrays
from opreg.runtime.errors import LaunchError
from opreg.runtime.launcher import open_launcher

first, second = (Manifest.load(file, Path(root)) for root, file in (sys.argv[1:3], sys.argv[3:5]))

def use(manifest):
    launcher, x = open_launcher(manifest), np.arange(1, 9, dtype=np.float32)
    assert run_arrays(launcher, {"x": x}, {})[1]["y"].tolist() == x.tolist()
    assert launcher.counts()["scalar_accesses"] == 16
    try:
        run_arrays(launcher, {"x": x}, {"fault": 1})
    except LaunchError as error:
        assert "[bounds]" in str(error)
    else:
        raise AssertionError("the fault was lost")
    return ctypes.cast(launcher.acl.library.aclrtMalloc, ctypes.c_void_p).value

def share(manifest):
    ctypes.CDLL(str(manifest.root / manifest.acl), ctypes.RTLD_GLOBAL)
"""


@pytest.fixture(params=["project", "wheel"])
def second(request, manifests, tmp_path):
    """The same build in another place: its root, and its manifest there."""
    manifest = manifests("faulty")
    file = f"{manifest.folder}/manifest.json"
    if request.param == "project":
        files = {name: (manifest.root / name).read_bytes() for name in (file, manifest.library, manifest.acl)}
    else:
        files = _build_files(manifest, "shipped")
        (file,) = (name for name in files if name.endswith(".json"))
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    return tmp_path, file


def run(manifest, second, code):
    argv = [sys.executable, "-c", PRELUDE + code, manifest.root, f"{manifest.folder}/manifest.json", *second]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "code",
    [
        "use(first); use(second); share(second); use(first); use(second)",
        "share(second); use(first); use(second)",
    ],
    ids=["shared later", "shared first"],
)
def test_an_operator_and_its_caller_use_one_copy(manifests, second, code):
    run(manifests("faulty"), second, code)


def test_an_operator_never_runs_on_another_version_of_the_model(manifests, second):
    manifest = manifests("faulty")
    name = manifest.acl.rpartition("/")[2]
    other = re.sub(r"-\w+", lambda digest: "-".ljust(len(digest[0]), "0"), name)
    for path in [path for path in second[0].rglob("*") if path.is_file()]:
        path.write_bytes(path.read_bytes().replace(name.encode(), other.encode()))
        shutil.move(path, path.with_name(path.name.replace(name, other)))
    run(manifest, second, "share(first); assert use(first) != use(second)")
