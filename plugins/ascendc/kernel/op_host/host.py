"""The op_host sources that `kernel.tiling` lists, read once for all the variants that share them."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from opreg.backend import CppCode, CppUnit
from opreg.errors import Problem
from opreg.hardware.cann_names import SOC_FAMILIES

from ..spec import Kernel
from .constants import Constants
from .definition import implied_definition, plain_name, read_as_double
from .opdef import Definition, find_definition

_REGISTRATIONS = ("OP_ADD", "IMPL_OP_OPTILING", "IMPL_OP")


class Host(NamedTuple):
    """Each source by its path, all of them as one `code`, and the operator that they define."""

    includes: tuple[str, ...]
    sources: Mapping[str, CppUnit]
    code: CppCode
    constants: Constants
    definition: Definition


def read_host(kernel: Kernel) -> Host:
    """Raises UserError if the sources register no one operator."""
    listed = (kernel.file(name, kernel.path("tiling", i)) for i, name in enumerate(kernel.keys["tiling"]))
    paths = tuple(dict.fromkeys(listed))
    includes = tuple(dict.fromkeys([*map(posixpath.dirname, paths), *kernel.includes]))
    sources = {path: kernel.host_code(path, includes) for path in paths}

    def read() -> Host:
        code = CppCode.join(sources.values())
        constants = Constants(code)
        op_type = _operator_type(kernel, paths, code)
        definition = find_definition(code, op_type, constants) or implied_definition(kernel, op_type)
        return Host(includes, sources, code, constants, definition)

    return kernel.shared((Host, kernel.entry.name, *sources.values()), read)


def undeclared_soc(kernel: Kernel) -> Iterator[Problem]:
    """A warning if the OpDef has no AddConfig for the SoC. CANN would not build the operator for it."""
    definition, soc = read_host(kernel).definition, kernel.context.soc
    if definition.configs and definition.config_for(soc) is None:
        own = next(name for name, family in SOC_FAMILIES.items() if soc.matches(family))
        message = (
            f"{definition.type} declares no support for {soc.name}, only for {', '.join(definition.configs)}"
        )
        remedy = f'choose another chip with soc=, or add AddConfig("{own}") to its OpDef'
        yield kernel.problem(kernel.path("tiling"), message, remedy)._replace(warning=True)


def double_attrs(kernel: Kernel) -> Iterator[Problem]:
    """A warning for each Float attr that is read as a double, since a pass here does not show that to be right."""
    host = read_host(kernel)
    doubles = read_as_double(host.code, host.constants)
    for place, member in enumerate(host.definition.members["Attr"]):
        if place in doubles and member.attr_kind == "Float":
            message = f'the Float attr "{member.name}" is read as a double, so opreg passes it as one'
            remedy = "in CANN that is right only if the operator's own op_api passes a double"
            yield kernel.problem(kernel.path("tiling"), message, remedy)._replace(warning=True)


def _operator_type(kernel: Kernel, sources: Sequence[str], code: CppCode) -> str:
    registered = [code.tokens[index + 2] for index in code.find(_REGISTRATIONS, "(") if code.at(index + 2)]
    listed = [name for name in registered if name.source.name in sources]
    types = list(dict.fromkeys(name.text for name in listed or registered))
    if not types or not code.find(".", ("Tiling", "SetTiling"), "("):
        remedy = "list the op_host source that has IMPL_OP_OPTILING(Type).Tiling(...), or SetTiling(...) and OP_ADD"
        raise kernel.error(kernel.path("tiling"), "none of these sources registers a tiling function", remedy)
    named = [each for each in types if each.lower() == plain_name(kernel.entry.name)]
    if len(types) > 1 and not named:
        message = f"these sources register {' and '.join(types)}, and none is named after {kernel.entry.name}"
        raise kernel.error(kernel.path("tiling"), message, "list only the sources of this operator")
    return str((named or types)[0])
