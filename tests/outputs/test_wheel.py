import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from opreg.errors import UserError
from opreg.outputs.wheel import build_wheel
from opreg.outputs.wheel.vendoring import vendor
from opreg.scons.child import run_scons
from opreg.settings import Settings

TRIPLE = "backend: ascendc\nformula: y = 3 * x\ndtypes: float32\ncases: [{n: 100}]\n"
WORDS = ("wheel", "target=host", "wheel_name=My-Ops", "wheel_version=1.2")
USE = """
import json, numpy, my_ops
print(json.dumps([my_ops.triple(numpy.float32([1, 2])).tolist(), my_ops.triple.evidence, my_ops.MANIFEST]))
"""


def test_a_wheel_runs_with_nothing_but_numpy_and_a_failure_withdraws_it(project, tmp_path_factory):
    project.write("registry/triple.yaml", TRIPLE)
    project.scons(*WORDS, "soc=Ascend910B3,Ascend910B4")
    [wheel] = (project.root / "build/dist").glob("my_ops-1.2-py3-none-linux_*.whl")
    assert {row["soc"] for row in project.results()} == {"Ascend910B3", "Ascend910B4"}
    site = tmp_path_factory.mktemp("site")
    zipfile.ZipFile(wheel).extractall(site)

    project.write("registry/triple.yaml", TRIPLE + "reference: numpy.negative\n")
    assert "no wheel, since triple_float32 failed" in project.scons(*WORDS, "-k", fails=True).output
    assert not wheel.exists()

    shutil.rmtree(project.root)
    for package in (np, ml_dtypes):
        folder = Path(package.__file__).parent
        for part in (folder, *folder.parent.glob(f"{folder.name}.libs")):
            (site / part.name).symlink_to(part)
    environment = {"PATH": "", "OPREG_SOC": "Ascend910B4"}
    done = subprocess.run([sys.executable, "-S", "-c", USE], cwd=site, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    result, evidence, manifest = json.loads(done.stdout)
    assert (result, evidence) == ([3, 6], "host")
    assert "python" not in manifest["operators"]["triple"]["Ascend910B4"]["compiler"]
    variant = manifest["operators"]["triple"]["Ascend910B4"]["variants"]["triple_float32"]
    assert (variant["evidence"], variant["cases"]) == (["host"], {"passed": 2})
    subprocess.run(["g++", "-xc", "-fsyntax-only", "triple.h"], cwd=site / "my_ops/include", check=True)


def test_the_private_copy_imports_nothing_that_a_build_needs():
    text = b"".join(vendor([], "my_ops._vendor").values()).decode()
    lines = [line.split() for line in text.splitlines() if line.lstrip().startswith(("import ", "from "))]
    packages = {words[1].partition(".")[0] for words in lines}
    assert "my_ops" in packages
    assert not packages & {"opreg", "SCons", "yaml", "jinja2", "jsonschema", "pluggy"}


@pytest.mark.parametrize("keys", [{"wheel_name": "json"}, {"wheel_name": "../x"}, {"wheel_version": "one"}])
def test_a_bad_name_or_version_is_refused(tmp_path, keys):
    with pytest.raises(UserError, match=f"{next(iter(keys))} cannot be"):
        build_wheel(Settings(tmp_path, {}, **keys), run_scons, [], None, False)
