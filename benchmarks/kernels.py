"""Each shipped operator's estimated time over its floor: python benchmarks/kernels.py [--soc SOC] [OPERATOR...]

The figures are the host model's estimates, from dry runs, and no measurement. Prefill is 8,192 tokens and decode 32,
with a hidden size of 4,096, in the first of the operator's types that has 16 bits. Operators whose control flow
reads their data, such as topk, have no dry run, and those of TileLang or of several ranks have no estimate. The
floor counts every tensor whole, so it is too high for an operator that looks rows up.
"""

from __future__ import annotations

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from opreg.checks.case import resolve
from opreg.checks.dry_run import dry_run
from opreg.checks.subject import Subject
from opreg.runtime.launcher import open_launcher
from opreg.scons.child import build_operator
from opreg.settings import Settings

ROOT = Path(__file__).parents[1]
PHASES = {"prefill": 8192, "decode": 32}
HIDDEN, HEADS, KV_HEADS, HEAD_SIZE, VOCABULARY = 4096, 32, 8, 128, 151_936
CONTEXT = 2048

Case = dict[str, Any]


def _shapes(**shapes: list[int]) -> Case:
    return {"shapes": shapes}


def _rows(tokens: int) -> Case:
    return _shapes(x=[tokens, HIDDEN])


def _rotary(tokens: int) -> Case:
    return _shapes(x=[tokens, HEADS, HEAD_SIZE], cos=[tokens, 1, HEAD_SIZE], sin=[tokens, 1, HEAD_SIZE])


def _sequences(tokens: int, axis: str) -> Case:
    """Prefill is whole sequences, and decode one token of each."""
    length = CONTEXT if tokens >= CONTEXT else 1
    return {"batch": tokens // length, axis: length}


def _attention(tokens: int) -> Case:
    batch, length = _sequences(tokens, "length").values()
    cache = [batch, KV_HEADS, CONTEXT, HEAD_SIZE]
    return _shapes(query=[batch, HEADS, length, HEAD_SIZE], key=cache, value=cache)


_ON_ROWS = """acosh relu sigmoid silu gelu softmax log_softmax rms_norm layer_norm add_rms_norm add_rms_norm_quant
    dynamic_quant argmax cumsum"""
# The case for a number of tokens.
CASES: dict[str, Callable[[int], Case]] = {
    **dict.fromkeys(_ON_ROWS.split(), _rows),
    **dict.fromkeys(("add", "mul"), lambda tokens: _shapes(x=[tokens, HIDDEN], other=[tokens, HIDDEN])),
    "swiglu": _rows,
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
    "w8a16_linear": lambda tokens: _shapes(x=[tokens, HIDDEN], weight=[HIDDEN, HIDDEN]),
    "static_matmul": lambda tokens: {"m": tokens, "n": HIDDEN, "k": HIDDEN},
    "attention": _attention,
}


def measure(settings: Settings, name: str) -> list[str]:
    """A row of the table."""
    manifest = build_operator(settings, name)
    launcher = open_launcher(manifest)
    cells = []
    for tokens in PHASES.values():
        case = resolve(manifest.operator, manifest.soc, CASES[name](tokens))
        fitting = [each for each in manifest.variants if case.reaches(each)]
        variant = next((each for each in fitting if each.dtype.bits == 16), fitting[0])
        estimate = dry_run(Subject(manifest, variant), case, launcher, name)["estimate"]
        time, losses = estimate["microseconds"], estimate["losses"]
        limit = estimate["bound"] if estimate["limit"] == "pipe" else estimate["limit"]
        loss = f"; {losses[0]['cause']} {losses[0]['microseconds']:.1f} us" if losses else ""
        cold, warm = (each / estimate["floor_microseconds"] for each in (time, estimate["warm_microseconds"]))
        cells += [f"{time:.1f}", f"{cold:.2f}", f"{warm:.2f}", limit + loss]
    return [variant.name, *cells]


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
        for name in options.operators or CASES:
            settings = Settings(Path(folder), os.environ, op=(name,), target="host", soc=options.soc)
            print("|", " | ".join(measure(settings, name)), "|", flush=True)


if __name__ == "__main__":
    main()
