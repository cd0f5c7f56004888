"""`opreg import FOLDER`: CANN's operator projects, in msopgen's, ops-math's and vllm-ascend's layouts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opreg.backend import CppReader
from opreg.errors import Location, UserError
from opreg.hardware import DEFAULT_SOCS, SOCS, Soc
from opreg.hardware.cann_names import SOC_FAMILIES
from opreg.model import Existing
from opreg.settings import Settings

from ..op_host.constants import Constants
from ..op_host.opdef import Config, Definition, find_definition
from .layout import Layout, operator_folders
from .signature import Signature, read_signature

# CANN builds a kernel with `--impl_mode=high_performance`, which defines this: ascendc_impl_build.py.
_DEFAULT_MODE = "HIGH_PERFORMANCE"


def existing_operators(folder: Path, settings: Settings, soc: Soc | None) -> Iterator[Existing]:
    """Each operator at or below the folder, read only when it is asked for."""
    for each in operator_folders(folder):
        layout = Layout(each, CppReader(settings.root))
        if not layout.types:
            remedy = "an operator's op_host has a class of OpDef, and OP_ADD(Type)"
            error = UserError("no source in op_host has an OpDef", remedy=remedy)
            yield Existing(each.name, each, problems=error.problems)
        for op_type in layout.types:
            name = next(iter(settings.op), layout.name_of(op_type))
            try:
                yield _read(layout, op_type, name, settings.root, soc)
            except UserError as error:
                yield Existing(name, each, problems=error.problems)


def _read(layout: Layout, op_type: str, name: str, root: Path, wanted: Soc | None) -> Existing:
    definition = _definition(layout, op_type)
    soc = wanted or next(filter(definition.config_for, (*DEFAULT_SOCS, *SOCS.values())), DEFAULT_SOCS[0])
    config = definition.config_for(soc) or Config()
    signature = read_signature(definition, config)
    # Where the OpDef has no output, an inference has none to set, and may fail for that.
    has_outputs = bool(definition.members["Output"])
    sources = layout.sources(op_type, config, soc, infers=has_outputs)
    notes = signature.notes

    def is_alike(family: str) -> bool:
        chip = next(each for each in SOCS.values() if each.matches(family))
        other = definition.config_for(chip) or Config()
        try:
            same_types = read_signature(definition, other).dtypes == signature.dtypes
            return same_types and layout.sources(op_type, other, chip, infers=has_outputs) == sources
        except UserError:
            return False

    families = list(dict.fromkeys(SOC_FAMILIES[each] for each in definition.configs if each in SOC_FAMILIES))
    socs = list(filter(is_alike, families)) if definition.config_for(soc) else []
    if socs and (others := [family for family in families if family not in socs]):
        notes.append(f"{', '.join(others)}, with other sources or dtypes: import again with soc= and op=")

    def spell(path: Path, start: Path) -> str:
        """A project that holds the sources can be moved."""
        return os.path.relpath(path, start) if path.is_relative_to(root) else str(path)

    own = root / "operators" / name
    kernel: dict[str, Any] = {
        "source": spell(sources.kernel, own),
        "entry": sources.entry,
        "tiling": [spell(path, own) for path in sources.host],
    }
    infers_shapes = layout.infers_shapes(op_type, sources.host)
    if infers_shapes:
        kernel["shapes"] = "inferred"
        _count_outputs(signature)
    else:
        _shape_outputs(signature)
    keys = {
        "inputs": signature.inputs,
        "outputs": signature.outputs,
        "attrs": signature.attrs,
        "dtypes": signature.dtypes,
        "includes": [spell(path, own) for path in layout.includes_of(sources)],
        "defines": [f"{_DEFAULT_MODE}=1"] if _DEFAULT_MODE in layout.preprocess(sources.kernel).named else [],
        "kernel": kernel,
    }
    cases = layout.case_lists(soc)
    return Existing(name, layout.folder, keys, soc, tuple(socs), cases, tuple(notes), (), infers_shapes)


def _shape_outputs(signature: Signature) -> None:
    """An output takes an input's shape, and a list has none to give."""
    if signature.inputs and all(keys.get("list") for keys in signature.inputs.values()):
        for name, keys in signature.outputs.items():
            if not keys.get("list"):
                keys["shape"] = [1]
                signature.notes.append(f"the shape of {name}: `shape: [1]` is a guess")


def _count_outputs(signature: Signature) -> None:
    """An OpDef does not say how many members an output list has. Without an input list, an attr does."""
    if any(keys.get("list") for keys in signature.inputs.values()):
        return
    for name, keys in signature.outputs.items():
        if keys.get("list"):
            attrs = (each for each, own in signature.attrs.items() if own["type"] == "int" and "num" in each)
            keys["count"] = next(attrs, 2)
            signature.notes.append(f"the number of members of {name}: `count: {keys['count']}` is a guess")


def _definition(layout: Layout, op_type: str) -> Definition:
    source = layout.types[op_type]
    code = layout.preprocess(source)
    definition = find_definition(code, op_type, Constants(code))
    remedy = 'opreg reads calls such as this->Input("x").DataType({...}), in the body of the class'
    if definition is None:
        place = next((code.tokens[at].location for at in code.find("OP_ADD", "(", op_type)), None)
        raise UserError(f"the OpDef of {op_type} cannot be read", place or Location(str(source)), remedy)
    if definition.unread:
        message = f"the OpDef of {op_type} cannot be read: this name is no constant"
        raise UserError(message, definition.unread[0], remedy)
    return definition
