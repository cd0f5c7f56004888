"""The backend's registry keys, and what its kinds imply."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from opreg.backend import changed_tensors, foreign_names
from opreg.document import Document
from opreg.errors import Problem, UserError, raise_errors, suggest
from opreg.hardware import archs_with
from opreg.model import Defaults, Operator, Profile

from .kinds import KINDS, MAX_RANKS, WINDOW_MIB, WINDOW_PREFIX, Kind, in_bytes

# Each is a key of the file, a key of a profile, and an attr.
TILING = {
    "head_m_size": "The rows of every tile but the last. It wins over `tile_count`.",
    "tile_count": "The most tiles that the rows for one rank are cut into.",
    "buffer_count": "The most tiles that the window holds at once.",
    "local_matmul": "When a rank multiplies its own rows: 0 with the others', 1 all first, 2 first in each tile.",
}

_CUTS = {"head_m_size", "tile_count"}
_VALUES = [1, 7.9]  # upstream's data lies in [1, 8)
_BIASES = [1024, 2047]  # large enough that a lost one shows beside such sums
_OTHER_TYPES = "this backend multiplies fp8 and fp4"
_FP8_PAIRS = {"1": "e4m3_e4m3", "2": "e5m2_e5m2", "3": "e4m3_e5m2", "4": "e5m2_e4m3"}
_QUANT_TYPES_OF_FP8 = {
    "0": "it is for MXFP4, which a file with `fp4: true` runs",
    **{number: {"dtype": pair} for number, pair in _FP8_PAIRS.items()},
}
_QUANT_TYPES_OF_FP4 = {
    "0": {},
    **dict.fromkeys(_FP8_PAIRS, "it is for fp8, which a file without `fp4: true` runs"),
}
# The columns of upstream's lists that stand for other keys. Upstream has since swapped the modes 1 and 2.
_COLUMNS = {
    "type": {"quant": {}, "nonquant": f"it is for 16-bit operands, and {_OTHER_TYPES}"},
    "is_fp16": {"0": {}, "1": "it is for a float16 result, and c is bfloat16"},
    "localmatmul": {given: {"local_matmul": own} for given, own in ("00", "12", "21")},
}


def schema() -> dict[str, dict[str, Any]]:
    tiling = {
        name: {"description": meaning, "type": "integer", "minimum": 0, "maximum": 2**31 - 1}
        for name, meaning in TILING.items()
    }
    tiling["local_matmul"]["maximum"] = 2
    return {
        "operator": {
            "bias": {"description": "Adds the input bias[n], in float32.", "type": "boolean"},
            "fp4": {
                "description": "a and b are uint8, with two e2m1 elements of K in each byte.",
                "type": "boolean",
            },
            "scales": {
                "description": "With false, a and b are plain fp8 or fp4, without scales.",
                "type": "boolean",
            },
            "window_mib": {
                "description": f"The size of each rank's window, which is HCCL's buffer. By default {WINDOW_MIB}.",
                "type": "integer",
                "minimum": 1,
                "maximum": 16384,
            },
            "impl": {
                "description": "Your own Impl header, in operators/NAME/, in place of the stock one.",
                "type": "string",
                "pattern": r'^[^"\\\n]+$',
            },
            **tiling,
        },
        "profile": tiling,
    }


@dataclass(frozen=True)
class Keys:
    """The backend's keys of one file, with their defaults."""

    kind: Kind
    bias: bool
    fp4: bool
    scales: bool
    window_mib: int
    impl: str | None
    tiling: Mapping[str, int]  # those of TILING that the file has outside its profiles

    def tiling_for(self, profile: Profile) -> dict[str, int]:
        """The profile's keys over the file's. A profile that cuts the rows in either way drops both of the file's."""
        dropped = _CUTS if _CUTS & profile.options.keys() else set()
        return {**{key: value for key, value in self.tiling.items() if key not in dropped}, **profile.options}


def keys_of(operator: Operator) -> Keys:
    """For hooks alone: the process that checks has no parsed keys."""
    assert isinstance(operator.parsed, Keys)
    return operator.parsed


def _parse(document: Document) -> Keys:
    data = document.data
    name = data.get("kind")
    if name not in KINDS:
        message = f'unknown kind "{name}"' if name else 'this backend needs the key "kind"'
        raise UserError(message, document.locate("kind"), suggest(name or "", KINDS, always_list=True))
    return Keys(
        kind=KINDS[name],
        bias=data.get("bias", False),
        fp4=data.get("fp4", False),
        scales=data.get("scales", True),
        window_mib=int(data.get("window_mib", WINDOW_MIB)),
        impl=data.get("impl"),
        tiling={key: data[key] for key in TILING if key in data},
    )


def defaults(document: Document) -> Defaults:
    data, own = document.data, _parse(document)
    kind, rules = own.kind, _rules(own)
    attrs: dict[str, dict[str, Any]] = {key: {"type": "int", "default": 0} for key in TILING}
    attrs["local_matmul"]["values"] = [0, 1, 2]
    columns: dict[str, Any] = {
        "quant_type": _QUANT_TYPES_OF_FP4 if own.fp4 else _QUANT_TYPES_OF_FP8,
        **_COLUMNS,
    }
    other_bias = "it has no bias, and this operator has one" if own.bias else "it needs `bias: true`"
    columns["is_bias"] = {str(int(own.bias)): {}, str(int(not own.bias)): other_bias}
    if kind.compute_first:
        del attrs["local_matmul"], columns["localmatmul"]
    keys = {
        "inputs": _inputs(own),
        "outputs": {"c": {"shape": [kind.c_rows, kind.n], "dtype": "bfloat16"}},
        "attrs": attrs,
        "dtypes": ["uint8" if own.fp4 else "e4m3"],
        "ranks": [2],
        "require": list(rules),
        "require_reasons": rules,
        "case_columns": columns,
    }
    has_domain = any("domain" in (each or {}) for each in data.get("inputs", {}).values())
    # Random bytes hold fp4 of both signs, and upstream's tolerance is for sums that do not cancel.
    if not (own.fp4 or has_domain or "data" in data):
        keys["tolerance"] = dict(kind.tolerance)
    raise_errors(list(_foreign_keys(document, kind, keys)))
    return Defaults(keys, archs=archs_with(lambda each: each.mx_matmul), cube=True, parsed=own)


def _inputs(own: Keys) -> dict[str, dict[str, Any]]:
    kind = own.kind
    domain = [0, 255] if own.fp4 else _VALUES
    inputs: dict[str, dict[str, Any]] = {
        "a": {"shape": [kind.a_rows, in_bytes(kind.k, own.fp4)], "domain": domain},
        "b": {"shape": ["n", in_bytes("k", own.fp4)], "domain": domain},
    }
    if own.scales:
        inputs["scale_a"] = {"shape": [kind.a_rows, kind.scales], "dtype": "e8m0", "domain": _VALUES}
        inputs["scale_b"] = {"shape": ["n", kind.b_scales], "dtype": "e8m0", "domain": _VALUES}
    if own.bias:
        inputs["bias"] = {"shape": ["n"], "dtype": "float32", "domain": _BIASES}
    return inputs


def _rules(own: Keys) -> dict[str, str]:
    """The shape rules with their reasons. The core enforces them before it makes data, and in the library."""
    kind = own.kind
    room = own.window_mib * 2**20 - WINDOW_PREFIX
    scales = kind.scale_bytes(own.scales)
    row = kind.row_bytes(own.fp4) + ("" if scales == "0" else f" + {scales}")
    # Dividing keeps every term within 64 bits.
    fitting = f"{room} // ranks // ({row})"
    window = f"the window of {own.window_mib} MiB must hold a tile from each rank"
    smaller = f"{window}: ask for smaller tiles, or raise window_mib"
    return {
        f"ranks <= {MAX_RANKS}": f"apace serves at most {MAX_RANKS} ranks",
        "ranks <= cores": "each rank takes a core of its own to communicate",
        "min(m, n, k) >= 1": "no size may be 0",
        f"max(m, n, k) < {2**31}": "apace's tiling holds each size in 32 bits",
        **kind.rules,
        "min(head_m_size, tile_count, buffer_count) >= 0": "0 leaves the choice to opreg",
        f"1 <= {fitting}": f"{window}, and not even one row fits: raise window_mib",
        f"min(head_m_size, {kind.rows}) <= {fitting}": smaller,
        f"head_m_size > 0 or tile_count == 0 or ceil_div({kind.rows}, tile_count) <= {fitting}": smaller,
        **({} if kind.compute_first else {"local_matmul >= 0 and local_matmul <= 2": "it is 0, 1 or 2"}),
    }


def _foreign_keys(document: Document, kind: Kind, keys: Mapping[str, Any]) -> Iterator[Problem]:
    scales = "remove `scales: false`"
    yield from foreign_names(
        document, keys, {"bias": "add `bias: true`", "scale_a": scales, "scale_b": scales}
    )
    yield from changed_tensors(document, keys)
    if "formula" in document.data:
        yield document.problem(("formula",), "this backend takes no formula", "remove it")
    for path in [(), *(("profiles", name) for name in document.data.get("profiles", ()))]:
        if kind.compute_first and document.has(*path, "local_matmul"):
            message = f"{document.data['kind']} computes first, so all its products are local"
            yield Problem(message, document.locate(*path, "local_matmul", key=True), "remove local_matmul")
