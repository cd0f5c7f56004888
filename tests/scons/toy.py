"""A backend for the engine's tests. Its units are plain C++, so they compile at once."""

from pathlib import Path

from opreg.hookspecs import hookimpl
from opreg.model import Defaults
from opreg.plan import Flags, Unit
from opreg.toolchain.host import HostToolchain


@hookimpl
def opreg_toolchain(settings):
    """The tests' wrapped compilers would each have to build the host model, so the plain one does."""
    toolchain = HostToolchain(settings, "the toy's choice")
    toolchain.support = HostToolchain(settings._replace(cxx=""), "").support
    return toolchain


@hookimpl
def opreg_schema():
    return {"operator": {"factor": {"type": "integer"}}}


@hookimpl
def opreg_defaults(document):
    keys = {"inputs": {"x": {}}, "outputs": {"y": {}}, "cases": [{"shapes": {"x": [9]}}]}
    return Defaults({**keys, "reference": "reference.py:expected"})


@hookimpl
def opreg_units(operator, variant, context):
    factor = operator.document.data.get("factor", 1)
    flags = Flags(includes=(f"{operator.folder}/first", operator.folder))
    template = Path(__file__).with_name("toy.cpp.j2")
    return [Unit(f"{variant.name}.cpp", template, {"factor": factor}, "host", flags)]
