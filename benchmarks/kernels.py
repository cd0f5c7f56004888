"""Each shipped operator's estimated time over its floor: python benchmarks/kernels.py [--soc SOC] [OPERATOR...]

The figures are the host model's estimates, and no measurement. Prefill is 8,192 tokens in 4 sequences, and decode one
token of each of 32, with a hidden size of 4,096, in the first of the operator's types that has 16 bits. A gradient
has its operator's sizes. Each case has a dry run, or a real one if the kernel's control flow reads its data.
TileLang's operators and those of several ranks have no estimate. The floor counts every tensor whole, so it is too
high for an operator that looks rows up.
"""

from __future__ import annotations

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from opreg.checks.case import Case, resolve
from opreg.checks.data import make_inputs
from opreg.checks.dry_run import blank_arrays, dry_run
from opreg.checks.estimate import Estimate, estimating, with_floor
from opreg.checks.perf import counted
from opreg.checks.subject import Subject
from opreg.checks.trial import make_call
from opreg.model import GRADIENT, Operator
from opreg.planning.project import Project
from opreg.runtime.errors import UnavailableError
from opreg.runtime.launcher import open_launcher
from opreg.runtime.manifest import Manifest
from opreg.scons.child import build_with_backward
from opreg.settings import Settings

ROOT = Path(__file__).parents[1]
PHASES = {"prefill": 8192, "decode": 32}
HIDDEN, HEADS, KV_HEADS, HEAD_SIZE, VOCABULARY = 4096, 32, 8, 128, 151_936
CONTEXT, PAGE, EXPERTS = 2048, 128, 8
# The default `kind: matmul`, which no shipped file is, for the share of the cube's peak that it reaches.
SQUARE, SQUARE_SIDE = "square_matmul", 4096

Spec = dict[str, Any]


def _shapes(**shapes: list[int]) -> Spec:
    return {"shapes": shapes}


def _rows(tokens: int) -> Spec:
    return _shapes(x=[tokens, HIDDEN])


def _rotary(tokens: int) -> Spec:
    return _shapes(x=[tokens, HEADS, HEAD_SIZE], cos=[tokens, 1, HEAD_SIZE], sin=[tokens, 1, HEAD_SIZE])


def _batch(tokens: int) -> int:
    """Prefill is whole sequences, and decode one token of each."""
    return tokens // CONTEXT or tokens


def _sequences(tokens: int, axis: str) -> Spec:
    return {"batch": _batch(tokens), axis: tokens // _batch(tokens)}


def _attention(tokens: int) -> Spec:
    batch, length = _sequences(tokens, "length").values()
    cache = [batch, KV_HEADS, CONTEXT, HEAD_SIZE]
    return _shapes(query=[batch, HEADS, length, HEAD_SIZE], key=cache, value=cache)


def _paged(tokens: int) -> Spec:
    """Its call is always one token of each sequence."""
    batch, pages = _batch(tokens), CONTEXT // PAGE
    heads = {"batch": batch, "heads": HEADS, "kv_heads": KV_HEADS, "d": HEAD_SIZE}
    cache = {"block_size": PAGE, "max_blocks": pages, "blocks": batch * pages}
    return {**heads, **cache, "with": {"domain": {"seq_lens": [CONTEXT, CONTEXT]}}}


def _product(tokens: int) -> Spec:
    return {"m": tokens, "n": HIDDEN, "k": HIDDEN}


def _logits(tokens: int) -> Spec:
    """A row for each sequence."""
    return _shapes(input=[_batch(tokens), VOCABULARY])


def _images(tokens: int) -> Spec:
    """ResNet's first pooling, of an image for each sequence."""
    window = {"kernel_size": [3, 3], "stride": [2, 2], "padding": [1, 1]}
    return {**_shapes(input=[_batch(tokens), 64, 112, 112]), **window}


def _picking(index: list[int], **more: list[int]) -> Spec:
    return {"dim": len(index) - 1, **_shapes(index=index, **more)}


_ON_ROWS = """acosh relu sigmoid silu gelu softmax log_softmax rms_norm layer_norm add_rms_norm add_rms_norm_quant
    dynamic_quant argmax cumsum swiglu affine twice"""
# The case for a number of tokens.
CASES: dict[str, Callable[[int], Spec]] = {
    **dict.fromkeys(_ON_ROWS.split(), _rows),
    **dict.fromkeys(("add", "mul"), lambda tokens: _shapes(x=[tokens, HIDDEN], other=[tokens, HIDDEN])),
    "rotary_embedding": _rotary,
    "adamw": lambda tokens: {"n": tokens * HIDDEN},
    "group_norm": lambda tokens: {**_sequences(tokens, "length"), "channels": HIDDEN},
    "swap_seq_heads": lambda tokens: {**_sequences(tokens, "seq"), "heads": HEADS, "d": HEAD_SIZE},
    "embedding": lambda tokens: {**_sequences(tokens, "seq"), "vocab": VOCABULARY, "d": HIDDEN},
    "cross_entropy": lambda tokens: {"rows": min(tokens, 512), "vocab": VOCABULARY},
    "token_bitmask": lambda tokens: {"rows": min(tokens, 512), "vocab": VOCABULARY},
    "kv_cache_write": lambda tokens: {
        "tokens": tokens,
        "heads": KV_HEADS,
        "d": HEAD_SIZE,
        "slots": 2 * tokens,
    },
    "moe_combine": lambda tokens: {"tokens": tokens, "k": 2, "rows": 2 * tokens, "d": HIDDEN},
    "rope_lookup": lambda tokens: {"tokens": tokens, "heads": HEADS, "d": HEAD_SIZE // 2, "length": CONTEXT},
    "qkv_norm": lambda tokens: {"tokens": tokens, "kv_heads": KV_HEADS, "d": HEAD_SIZE},
    **dict.fromkeys(
        ("linear_gelu", "w8a16_linear"), lambda tokens: _shapes(x=[tokens, HIDDEN], weight=[HIDDEN, HIDDEN])
    ),
    **dict.fromkeys(("static_matmul", "basic_matmul", "quant_matmul_full_load_a"), _product),
    SQUARE: lambda tokens: _product(min(tokens, SQUARE_SIDE)),
    "grouped_matmul": lambda tokens: {**_product(tokens), "groups": EXPERTS},
    "subspace_dot": lambda tokens: {**_product(tokens), "k": HEAD_SIZE},
    "subspace_distance": lambda tokens: {"batch": tokens, "subspaces": 4, "codes": 256, "sub": 32},
    **dict.fromkeys(("attention", "capped_attention"), _attention),
    "paged_attention": _paged,
    "incre_attention": lambda tokens: _shapes(
        query=[_batch(tokens), KV_HEADS, HEADS // KV_HEADS, HEAD_SIZE],
        key=[_batch(tokens), KV_HEADS, CONTEXT, HEAD_SIZE],
    ),
    "causal_conv1d": lambda tokens: {**_sequences(tokens, "length"), "channels": HIDDEN},
    "moe_gating": lambda tokens: {"tokens": tokens, "experts": 64, "k": 8},
    "sort": _logits,
    "topk": lambda tokens: {**_logits(tokens), "k": 50},
    "top_p_mask": lambda tokens: {"rows": _batch(tokens), "vocab": VOCABULARY},
    "index_select": lambda tokens: _picking([tokens], input=[tokens, HIDDEN]),
    "gather": lambda tokens: _picking([tokens, 8], input=[tokens, 64]),
    "scatter_add": lambda tokens: _picking([tokens, 8], input=[tokens, 64], src=[tokens, 8]),
    **dict.fromkeys(("avg_pool2d", "max_pool2d"), _images),
}


def estimate_of(manifest: Manifest, case: Case) -> tuple[str, Estimate]:
    """That of the first profile that takes the case, and the name of its variant."""
    variant = min(filter(case.reaches, manifest.variants), key=lambda each: each.order)
    subject, launcher = Subject(manifest, variant), open_launcher(manifest)
    try:
        return variant.name, dry_run(subject, case, launcher, variant.name)["estimate"]
    except UnavailableError:
        inputs, blanks = make_inputs(subject, case), blank_arrays(case, variant)
        outputs = {tensor.name: blanks[tensor.name].copy() for tensor in manifest.operator.outputs}
        with estimating(launcher, case.ranks) as estimate:
            launcher.run(make_call(case, variant, checked=False), inputs, outputs)
        least = counted({}, subject, case)["least_global_bytes"]
        return variant.name, with_floor(estimate, least)


def gradient_case(backward: Manifest, forward: Case) -> Case:
    """Its inputs are the operator's own, and a gradient in the shape of each output."""
    known = forward.binding.shapes
    shapes = {tensor.name: known[tensor.name.removeprefix(GRADIENT)] for tensor in backward.operator.inputs}
    return resolve(backward.operator, backward.soc, {"shapes": shapes, **forward.attrs})


def row(manifest: Manifest, cases: list[Case]) -> list[str]:
    names, estimates = zip(*(estimate_of(manifest, case) for case in cases), strict=True)
    cells = [", ".join(dict.fromkeys(names))]
    for estimate in estimates:
        time, losses = estimate["microseconds"], estimate["losses"]
        notes = [estimate["bound"] if estimate["limit"] == "pipe" else estimate["limit"]]
        if estimate["cube_microseconds"]:
            notes.append(f"{estimate['cube_microseconds'] / time:.0%} of the cube's peak")
        if losses:
            notes.append(f"{losses[0]['cause']} {losses[0]['microseconds']:.1f} us")
        cold, warm = (each / estimate["floor_microseconds"] for each in (time, estimate["warm_microseconds"]))
        cells += [f"{time:.1f}", f"{cold:.2f}", f"{warm:.2f}", "; ".join(notes)]
    return cells


def rows(settings: Settings, operator: Operator) -> Iterator[list[str]]:
    """The operator's row of the table, and its gradient's."""
    dtypes = [each.dtype for each in operator.variants]
    dtype = next((each for each in dtypes if each.bits == 16), dtypes[0])
    manifests = build_with_backward(settings._replace(dtype=(dtype.name,)), operator.name)
    forward = manifests.pop(operator.name)
    cases = [resolve(forward.operator, forward.soc, CASES[operator.name](each)) for each in PHASES.values()]
    yield row(forward, cases)
    for backward in manifests.values():
        yield row(backward, [gradient_case(backward, case) for case in cases])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", metavar="OPERATOR", help=", ".join(CASES))
    parser.add_argument("--soc", default="Ascend910B3")
    options = parser.parse_args()
    if unknown := set(options.operators) - set(CASES):
        parser.error(f"no sizes are stated for {', '.join(sorted(unknown))}")
    heads = [
        head for phase in PHASES for head in (f"{phase}, us", "over the floor", "warm", "bound; largest loss")
    ]
    print("| Variant |", " | ".join(heads), "|\n" + "|---" * (len(heads) + 1) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for part in ("registry", "operators"):
            shutil.copytree(ROOT / part, Path(folder, part))
        Path(folder, f"registry/{SQUARE}.yaml").write_text("backend: ascendc\nkind: matmul\n")
        settings = Settings(Path(folder), os.environ, target="host", soc=options.soc)
        plans = Project(settings._replace(op=tuple(options.operators))).plans()
        built = (plan.operator for plan in plans if plan.variants)
        operators = [each for each in built if not each.ranks and each.backend != "tilelang"]
        if missing := [each.name for each in operators if each.name not in CASES]:
            parser.exit(1, f"no sizes are stated for {', '.join(missing)}\n")
        for operator in operators:
            for cells in rows(settings, operator):
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
