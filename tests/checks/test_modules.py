"""However a reference comes by a module, its file is among those that the verdict depends on."""

import py_compile
import zipfile

import pytest
from checks.bench import subject, write

from opreg.checks.runner import Runner
from opreg.execute.record import SOUGHT

OPERATOR = "formula: y = x\ndtypes: [float32]\ncases: [{n: 1}, {n: 2}]\nreference: ref.py:f\n"
BY_PATH = "spec = util.spec_from_file_location('h', 'LIB/far.py'); spec.loader.exec_module(util.module_from_spec(spec))"


def modules(tmp_path, statement):
    lib = tmp_path / "lib"
    (lib / "site-packages").mkdir(parents=True)
    for name in ("far.py", "far.txt", "site-packages/far.py"):
        (lib / name).write_text("X = 1\n")
    with zipfile.ZipFile(lib / "all.zip", "w") as archive:
        archive.writestr("zipped.py", "X = 1\n")
    py_compile.compile(lib / "far.py", lib / "compiled.pyc", "gone.py")
    text = f"""
import importlib, runpy, sys
from importlib import util
sys.path += ['LIB', 'LIB/all.zip']
def f(x):
    if x.size == 2:
        {statement}
    return x
"""
    write(tmp_path / "project", "ref.py", text.replace("LIB", str(lib)))
    runner = Runner(subject(OPERATOR, root=tmp_path / "project", kernel=lambda x: x), "precision")
    assert [row["status"] for row in runner.run()] == ["passed"] * 2
    return {each.replace(str(lib), "LIB") for each in runner.modules}


@pytest.mark.parametrize(
    ("statement", "file"),
    [
        ("import far", "LIB/far.py"),
        ("importlib.import_module('far'); del sys.modules['far']", "LIB/far.py"),
        ("sys.path.insert(0, 'LIB/site-packages'); import far", "LIB/site-packages/far.py"),
        (BY_PATH, "LIB/far.py"),
        ("runpy.run_path('LIB/far.txt')", "LIB/far.txt"),
        ("exec(open('LIB/far.py').read())", "LIB/far.py"),
        ("import zipped", "LIB/all.zip"),
        ("import compiled", "LIB/compiled.pyc"),
        ("util.find_spec('faster')", f"{SOUGHT}LIB/faster.py"),
    ],
)
def test_every_way_to_load_one_is_seen(tmp_path, statement, file):
    assert file in modules(tmp_path, statement)


def test_what_the_check_is_signed_with_is_left_out(tmp_path):
    found = modules(tmp_path, "import colorsys, numpy.fft, opreg.checks.case_table")
    assert not [file for file in found if file.endswith(("/colorsys.py", "/_pocketfft.py", "/case_table.py"))]
