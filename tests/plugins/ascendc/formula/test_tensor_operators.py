"""The shipped operators whose formulas have axes: their values against PyTorch, and their traffic."""

import ml_dtypes
import numpy as np
import pytest
from plugins.ascendc.formula.running import REGISTRY, Built

from opreg.formula.reference import evaluate
from opreg.planning.plugins import Plugins
from opreg.registry.reader import Registry

VOCAB = 151_936
RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.uniform(-3, 3, shape)


def ints(high, *shape, dtype=np.int32):
    return RNG.integers(0, high, shape).astype(dtype)


def kv_cache_write(torch, key, value, key_cache, value_cache, slot):
    real = slot >= 0
    return tuple(
        cache.index_copy(0, slot[real].long(), new[real])
        for cache, new in ((key_cache, key), (value_cache, value))
    )


def moe_gating(torch, logits):
    top, expert = torch.topk(logits, 2)
    return top.softmax(-1), expert


def rope_lookup(torch, x, position, table):
    cos, sin = (each.repeat(1, 2)[:, None] for each in table[position].chunk(2, -1))
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def token_bitmask(torch, logits, mask):
    bits = np.unpackbits(mask.numpy().view(np.uint8), -1, bitorder="little")[:, : logits.shape[1]]
    return logits.masked_fill(torch.from_numpy(bits == 0), -torch.inf)


def top_p_mask(torch, probs):
    ranked, _ = probs.sort(descending=True)
    last = torch.searchsorted(ranked.cumsum(-1), 0.9 * probs.sum(-1, keepdim=True), right=True)
    return probs.masked_fill(probs < ranked.gather(-1, last), 0)


def causal_conv1d(torch, x, weight, bias):
    return torch.nn.functional.silu(
        torch.conv1d(torch.nn.functional.pad(x, (3, 0)), weight[:, None], bias, groups=len(bias))
    )


def qkv_norm(torch, qkv, q_weight, k_weight):
    q, k, v = qkv.unflatten(1, (12, -1)).split([8, 2, 2], 1)
    return (
        torch.rms_norm(q, q_weight.shape, q_weight, 1e-6),
        torch.rms_norm(k, k_weight.shape, k_weight, 1e-6),
        v,
    )


def adamw(torch, param, grad, exp_avg, exp_avg_sq):
    param, exp_avg, exp_avg_sq = param.clone(), exp_avg.clone(), exp_avg_sq.clone()
    param.grad = grad
    optimiser = torch.optim.AdamW([param])
    optimiser.state[param] = {"step": torch.tensor(0.0), "exp_avg": exp_avg, "exp_avg_sq": exp_avg_sq}
    optimiser.step()
    return param, exp_avg, exp_avg_sq


def whole(inputs, outputs):
    return sum(array.nbytes for array in (*inputs, *outputs))


# Each operator's inputs, its meaning, and the least bytes that it must move.
OPERATORS = {
    "embedding": (
        lambda: [floats(VOCAB, 16), ints(VOCAB, 4, 500)],
        lambda torch, table, ids: torch.embedding(table, ids),
        lambda inputs, outputs: inputs[1].nbytes + 2 * outputs[0].nbytes,
    ),
    "cross_entropy": (
        lambda: [floats(3, VOCAB), ints(VOCAB, 3, dtype=np.int64)],
        lambda torch, logits, target: torch.nn.functional.cross_entropy(logits, target, reduction="none"),
        whole,
    ),
    "group_norm": (
        lambda: [floats(3, 32, 1000), floats(32), floats(32)],
        lambda torch, x, weight, bias: torch.group_norm(x, 4, weight, bias),
        whole,
    ),
    "kv_cache_write": (
        lambda: [*floats(2, 200, 4, 64), *floats(2, 900, 4, 64), np.int32([-1, *RNG.permutation(900)[:199]])],
        kv_cache_write,
        lambda inputs, _: inputs[4].nbytes + 4 * inputs[0][1:].nbytes,
    ),
    "moe_combine": (
        lambda: [floats(1600, 2048), ints(1600, 200, 8), RNG.random((200, 8))],
        lambda torch, routed, place, weight: torch.einsum("tkd,tk->td", routed[place], weight),
        whole,
    ),
    "moe_gating": (lambda: [RNG.permuted(np.tile(np.arange(128) / 16, (500, 1)), axis=1)], moe_gating, whole),
    "rope_lookup": (
        lambda: [floats(100, 16, 128), ints(100, 100, dtype=np.int64), floats(100, 128) / 3],
        rope_lookup,
        whole,
    ),
    "token_bitmask": (
        lambda: [floats(3, VOCAB), RNG.integers(-(2**31), 2**31, (3, VOCAB // 32), np.int32)],
        token_bitmask,
        whole,
    ),
    "argmax": (lambda: [floats(3, VOCAB)], lambda torch, x: x.argmax(-1), whole),
    "cumsum": (lambda: [ints(9, 2, VOCAB) / 4], lambda torch, x: x.cumsum(-1), whole),
    "top_p_mask": (lambda: [ints(100, 1, VOCAB) / 128], top_p_mask, whole),
    "swap_seq_heads": (lambda: [floats(2, 100, 8, 64)], lambda torch, x: x.transpose(1, 2), whole),
    "causal_conv1d": (
        lambda: [floats(2, 40, 2000), floats(40, 4), floats(40)],
        causal_conv1d,
        whole,
    ),
    "qkv_norm": (lambda: [floats(500, 12 * 64), floats(64), floats(64)], qkv_norm, whole),
    "adamw": (lambda: [*floats(3, 50_000), abs(floats(50_000))], adamw, whole),
}


def by_torch(name, inputs):
    torch = pytest.importorskip("torch")
    wide = [array if array.dtype.kind == "i" else array.astype(float) for array in inputs]
    results = OPERATORS[name][1](torch, *map(torch.from_numpy, wide))
    return [each.detach().numpy() for each in (results if isinstance(results, tuple) else [results])]


@pytest.fixture(scope="module")
def registry():
    return Registry(REGISTRY.parent, Plugins(REGISTRY.parent))


@pytest.mark.parametrize("name", OPERATORS)
def test_the_formula_is_what_pytorch_computes(registry, name):
    operator, inputs = registry.read(name)[0], OPERATORS[name][0]()
    results = evaluate(operator, operator.variants[0].dtypes, inputs, {})
    for actual, wanted in zip(results, by_torch(name, inputs), strict=True):
        # A store into a cache rounds to its type.
        np.testing.assert_allclose(actual, wanted, 2**-8 if name == "kv_cache_write" else 1e-9, 1e-9)


@pytest.mark.parametrize(
    "name",
    [name if name == "kv_cache_write" else pytest.param(name, marks=pytest.mark.slow) for name in OPERATORS],
)
def test_a_large_call_agrees_and_moves_little_more_than_it_must(registry, tmp_path, name):
    variant = registry.read(name)[0].variants[0]
    built = Built(tmp_path, name, dtype=(variant.dtype.name,))
    dtypes = [variant.dtypes[tensor.name].numpy for tensor in built.operator.inputs]
    arrays = [
        x.astype(getattr(ml_dtypes, each, each)) for x, each in zip(OPERATORS[name][0](), dtypes, strict=True)
    ]
    expected = by_torch(name, arrays)
    outputs = list(
        built(**{tensor.name: x for tensor, x in zip(built.operator.inputs, arrays, strict=True)}).values()
    )
    for actual, wanted in zip(outputs, expected, strict=True):
        step = 0 if actual.dtype.kind == "i" else max(float(ml_dtypes.finfo(actual.dtype).eps), 1e-6)
        np.testing.assert_allclose(actual.astype(float), wanted, step, 2e-5)
    counts = built.launcher.counts()
    assert moved(counts) <= 1.1 * OPERATORS[name][2](arrays, outputs)
    indices = sum(x.size for x in arrays if x.dtype.kind == "i" and name != "token_bitmask")
    assert counts["scalar_accesses"] <= max(indices, len(arrays[0]))
    if name == "kv_cache_write":
        assert counts["tensors"]["key_cache"] == {"read": 0, "written": arrays[0][1:].nbytes}


def moved(counts):
    return sum(size for route, size in counts["bytes"].items() if "GM" in route)


def test_long_rows_are_shared_by_the_cores_and_read_once(tmp_path):
    softmax = Built(tmp_path, "softmax", dtype=("float32",))
    # No core can keep one of the second's rows, and one team has a row more than the others.
    for shape in [(1, VOCAB), (41, 50_000)]:
        x = floats(*shape).astype(np.float32)
        grown = np.exp(x.astype(float))
        np.testing.assert_allclose(softmax(x=x)["y"], grown / grown.sum(-1, keepdims=True), 2e-6)
        counts = softmax.launcher.counts()
        assert np.count_nonzero(counts["cores"]) >= 16
        assert moved(counts) <= 1.1 * 2 * x.nbytes
    # More cores would spend longer in meeting than they save.
    softmax(x=floats(4, 32_000).astype(np.float32))
    assert np.count_nonzero(softmax.launcher.counts()["cores"]) == 16
