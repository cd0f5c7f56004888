"""`python lower.py REQUEST.json OUTPUT` lowers a script's kernel to Ascend C, with the TileLang of that Python.

Sizes are symbols, so one kernel serves every shape. No compiler runs, and TileLang's cache is left alone.
"""

from __future__ import annotations

import importlib
import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_CALL = re.compile(r'extern "C" void call\(([^)]*), aclrtStream stream\)')


def build(tilelang: Any, request: Mapping[str, Any], scripts: Any) -> tuple[Any, dict[str, Any]]:
    """The kernel's function, and the options that the script gives tilelang.jit."""

    def jit(function: Any = None, **options: Any) -> Any:
        if function is None:
            return lambda later: jit(later, **options)
        return lambda **arguments: (function(**arguments), options)

    tilelang.jit = jit
    tilelang.autotune = lambda function=None, **_: function or (lambda later: later)
    # Many scripts start by wiping a cache that other builds are using.
    tilelang.cache.clear_cache = lambda: None
    symbolic = getattr(tilelang.language, "dynamic" if request["dialect"] == "mainline" else "symbolic")
    symbols = {name: symbolic(name) for name in request["symbols"].values()}
    arguments = {**request["constants"], **{key: symbols[name] for key, name in request["symbols"].items()}}
    function, options = scripts.load(Path(request["script"]), request["entry"])[request["entry"]](**arguments)
    return function.with_attr("global_symbol", request["symbol"]), options


def _positions(options: Mapping[str, Any], key: str, count: int) -> list[int]:
    given = options.get(key)
    return [index % count for index in ([given] if isinstance(given, int) else given or ())]


def _bytes(buffer: Any) -> str:
    """The size of a workspace, in C++."""
    extents = [f"({extent})".replace("//", "/") for extent in buffer.shape]
    if not re.fullmatch(r"[\w ()+*/%-]*", "".join(extents)) or re.search(r"\w\(", "".join(extents)):
        raise ValueError(f"the shape of the workspace {buffer.name} may use only + - * // and %")
    bits = int(re.findall(r"\d+", str(buffer.dtype))[-1])
    return " * ".join([f"uint64_t{{{bits // 8}}}", *extents])


def _entry(
    source: str, function: Any, options: Mapping[str, Any], request: Mapping[str, Any], scripts: Any
) -> str:
    """A function that calls the fork's `call`: a pointer for each tensor, scalars, symbols, then the stream."""
    import jinja2  # which torch, and so TileLang, requires

    declared = [each.split() for each in next(_CALL.finditer(source))[1].split(", ")]
    buffers = {at: function.buffer_map[p] for at, p in enumerate(function.params) if p in function.buffer_map}
    if sum(kind.endswith("*") for kind, _ in declared) != len(buffers):
        raise ValueError("TileLang added workspaces of its own: declare them, and list them in workspace_idx")
    spare = _positions(options, "workspace_idx", len(function.params))
    results = [buffers[at].name for at in _positions(options, "out_idx", len(function.params))]
    names = [buffer.name for at, buffer in buffers.items() if at not in spare]
    order = list(dict.fromkeys([*request["inputs"], *request["outputs"]]))
    matched = scripts.match(names, results, request["inputs"], request["outputs"])
    slots = {at: order.index(matched[buffer.name]) for at, buffer in buffers.items() if at not in spare}
    values = {
        str(extent): f"tensors[{slot}].shape[{axis}]"
        for at, slot in reversed(slots.items())
        for axis, extent in enumerate(buffers[at].shape)
    }
    known = {name.lower(): index for index, name in enumerate(request["values"])}
    known |= {name: index for index, name in enumerate(request["values"])}
    numbers, arguments = [], []
    for at, (kind, name) in enumerate(declared):
        if at in buffers:
            memory = f"memory{spare.index(at)}" if at in spare else f"tensors[{slots[at]}].data"
            arguments.append(f"static_cast<uint8_t*>({memory})")
            continue
        if (index := known.get(name, known.get(name.lower()))) is not None:
            values[name] = f"values[{index}].{'integer' if 'int' in kind else 'real'}"
        if name not in values:
            raise ValueError(f"the kernel's scalar {name} is no attr or dimension of the operator")
        numbers.append((kind, name, values[name]))
        arguments.append(name)
    template = jinja2.Template(Path(__file__).with_name("entry.cpp.j2").read_text(), trim_blocks=True)
    sizes = [_bytes(buffers[at]) for at in spare]
    text: str = template.render(
        symbol=request["symbol"], numbers=numbers, workspaces=sizes, arguments=arguments
    )
    return text + "\n"


def lower(request: Mapping[str, Any], scripts: Any) -> str:
    tilelang: Any = importlib.import_module("tilelang")
    function, options = build(tilelang, request, scripts)
    if request["dialect"] == "mainline":
        with tilelang.tvm.target.Target("ascend") as target:
            return str(tilelang.lower(function, target=target).kernel_source)
    if options.get("target", "auto") not in ("auto", "ascendc"):
        raise ValueError(f'opreg compiles the target "ascendc", not "{options["target"]}"')
    # The fork shares buffers unless torch sees an NPU, and a build machine need not have one.
    tilelang.utils.target.check_npu_availability = lambda: True
    config = {getattr(key, "value", key): on for key, on in (options.get("pass_configs") or {}).items()}
    with tilelang.tvm.transform.PassContext(opt_level=3, config=config):
        source = tilelang.engine.lower(function, target="ascendc", platform=request["platform"]).kernel_source
    entry = _entry(source, function, options, request, scripts)
    # Every kernel defines `call`, and all of an operator's share one library.
    return str(source.replace('extern "C" void call(', f"static void {request['symbol']}_call(")) + entry


def main(words: list[str], scripts: Any) -> int:
    request = json.loads(Path(words[0]).read_bytes())
    try:
        source = lower(request, scripts)
    except Exception as error:  # TileLang raises all kinds
        print(f"{request['script']}:1:1: TileLang cannot lower {request['entry']}", file=sys.stderr)
        print(f"  {type(error).__name__}: {error}", file=sys.stderr)
        return 1
    Path(words[1]).write_text(source, encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], importlib.import_module("scripts")))
