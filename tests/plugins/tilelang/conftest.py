import sys
import textwrap

import pytest

from opreg.hardware import DEFAULT_SOCS
from opreg_plugins.tilelang.interpreter import package
from opreg_plugins.tilelang.interpreter.machine import Machine
from opreg_plugins.tilelang.lowering import scripts

HEADER = """\
import tilelang
import tilelang.language as T

AUTO = {key: True for key in tilelang.PassConfigKey if key.name.startswith("TL_ASCEND")}


@tilelang.jit({options})
def build():
    @T.prim_func
    def main({parameters}):
"""


@pytest.fixture
def kernel(tmp_path):
    """Makes a kernel on the interpreter. `marked` is the line of its body that ends with `# here`."""

    def make(parameters, body, options="out_idx=[-1]", *, strict=True):
        declared = ", ".join(f"{name}: {kind}" for name, kind in parameters.items())
        text = HEADER.replace("{options}", options).replace("{parameters}", declared)
        text += textwrap.indent(textwrap.dedent(body).strip("\n"), " " * 8) + "\n\n    return main\n"
        path = tmp_path / f"kernel{len(list(tmp_path.iterdir()))}.py"
        path.write_text(text)
        with package.installed(Machine(DEFAULT_SOCS[0], strict)):
            made = scripts.load(path, "build")["build"]()
        made.marked = [number for number, line in enumerate(text.splitlines(), 1) if line.endswith("# here")]
        return made

    yield make
    assert "tilelang" not in sys.modules
