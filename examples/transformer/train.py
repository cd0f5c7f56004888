"""Trains one transformer block twice from the same weights: on the operators in registry/, and on torch's own.

Each gradient is derived by `backward: auto`. Run it as `python train.py`: it builds what it needs, and prints both
losses of each step.
"""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import opreg

STEPS = 20
BATCH, SEQ, VOCAB, HEADS, HEAD_SIZE, WIDTH, HIDDEN = 2, 12, 50, 2, 16, 32, 64
SHAPES = {
    "tokens": (VOCAB, WIDTH),
    "positions": (SEQ, WIDTH),
    **dict.fromkeys(("query", "key", "value"), (HEADS, HEAD_SIZE, WIDTH)),
    "out": (WIDTH, HEADS * HEAD_SIZE),
    "up": (HIDDEN, WIDTH),
    "down": (WIDTH, HIDDEN),
    "head": (VOCAB, WIDTH),
}
NORMS = ("attention_norm", "mlp_norm", "final_norm")

IN_TORCH = {
    "embed": lambda ids, tokens, positions: functional.embedding(ids, tokens) + positions,
    "norm": lambda x, weight: functional.rms_norm(x, [WIDTH], weight, 1e-6),
    "to_heads": lambda x, weight: torch.einsum("bsw,hdw->bhsd", x, weight),
    "attend": lambda *heads: functional.scaled_dot_product_attention(*heads, is_causal=True),
    "from_heads": lambda x, weight, residual: residual + x.transpose(1, 2).flatten(2) @ weight.T,
    "mlp": lambda x, up, down, residual: residual + functional.gelu(x @ up.T) @ down.T,
    "token_loss": lambda x, weight, target: functional.cross_entropy(x @ weight.T, target, reduction="none"),
}


def loss_of(ops: Any, weights: dict[str, Tensor], text: Tensor) -> Tensor:
    """How badly the block predicts each next token."""
    x = ops.embed(text[:, :-1], weights["tokens"], weights["positions"])
    normed = ops.norm(x, weights["attention_norm"])
    heads = [ops.to_heads(normed, weights[name]) for name in ("query", "key", "value")]
    x = ops.from_heads(ops.attend(*heads), weights["out"], x)
    x = ops.mlp(ops.norm(x, weights["mlp_norm"]), weights["up"], weights["down"], x)
    x = ops.norm(x, weights["final_norm"])
    return ops.token_loss(x.flatten(0, 1), weights["head"], text[:, 1:].flatten()).mean()


def train(ops: Any) -> list[float]:
    torch.manual_seed(0)
    text = torch.randint(VOCAB, (BATCH, SEQ + 1))
    weights = {name: torch.randn(shape) / shape[-1] ** 0.5 for name, shape in SHAPES.items()}
    weights |= {name: torch.ones(WIDTH) for name in NORMS}
    optimizer = torch.optim.SGD([each.requires_grad_() for each in weights.values()], lr=0.1)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = loss_of(ops, weights, text)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    in_opreg = {name: opreg.load(name, project=Path(__file__).parent) for name in IN_TORCH}
    runs = [train(SimpleNamespace(**ops)) for ops in (in_opreg, IN_TORCH)]
    print("step     opreg     torch")
    for step, (ours, theirs) in enumerate(zip(*runs, strict=True), 1):
        print(f"{step:4} {ours:9.6f} {theirs:9.6f}")
