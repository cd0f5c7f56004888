"""The kernels and their NumPy references, each against PyTorch on the CPU in float64."""

import numpy as np
import pytest

from opreg_plugins.ascendc.attention.reference import evaluate

torch = pytest.importorskip("torch")

# batch, heads, key heads, queries, keys
SIZES = [
    (1, 1, 1, 1, 1),
    (2, 9, 3, 17, 17),
    (1, 2, 1, 512, 512),
    (1, 4, 2, 17, 4099),
    (1, 2, 2, 150, 20),
    pytest.param((1, 1, 1, 4099, 4099), marks=pytest.mark.slow),
]


def drawn(sizes):
    batch, heads, kv_heads, q_len, kv_len = sizes
    generator = torch.Generator().manual_seed(0)
    shapes = [(batch, heads, q_len, 64), *[(batch, kv_heads, kv_len, 64)] * 2]
    return [torch.randn(shape, generator=generator, requires_grad=True) for shape in shapes]


def pytorch(query, key, value, causal=True, scale=None):
    q_len, kv_len = query.shape[-2], key.shape[-2]
    mask = torch.ones(q_len, kv_len, dtype=torch.bool).tril(kv_len - q_len) if causal else None
    return torch.nn.functional.scaled_dot_product_attention(
        query.double(), key.double(), value.double(), mask, scale=scale, enable_gqa=True
    )


def reference(built, name, tensors, **attrs):
    manifest = built.launcher(name).manifest
    names = [tensor.name for tensor in manifest.operator.inputs]
    arrays = [(each.double() if each.is_floating_point() else each).detach().numpy() for each in tensors]
    dtypes = manifest.variants[0].dtypes
    expected = evaluate(
        manifest.operator, dtypes, dict(zip(names, arrays, strict=True)), {"scale": 0, **attrs}
    )
    return [torch.from_numpy(each) for each in expected.values.values()]


@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_attention_and_its_gradients(built, sizes):
    inputs = drawn(sizes)
    found, exact = built.function("causal")(*inputs), pytorch(*inputs)
    torch.testing.assert_close(found.double(), exact, rtol=1e-5, atol=3e-6)
    torch.testing.assert_close(reference(built, "causal", inputs), [exact], rtol=1e-12, atol=1e-12)

    grad = torch.randn(found.shape, generator=torch.Generator().manual_seed(1))
    wanted = torch.autograd.grad(exact, inputs, grad.double())
    torch.testing.assert_close(torch.autograd.grad(found, inputs, grad), wanted, rtol=1e-5, atol=1e-5)
    defined = [each.float() for each in reference(built, "causal_backward", [grad, *inputs])]
    torch.testing.assert_close(defined, list(wanted), rtol=1e-6, atol=1e-12)


def test_rows_without_a_key_give_zero_and_have_no_gradient(built):
    query, key, value = drawn((1, 2, 1, 300, 5))
    out = built.function("causal")(query, key, value)
    out.sum().backward()
    assert not out[:, :, :295].any()
    assert not query.grad[:, :, :295].any()
    assert torch.equal(out[0, :, 295], value[0, :, 0].expand(2, 64))


def test_the_scale_is_the_callers(built):
    inputs = drawn((1, 2, 2, 9, 40))
    found = built.function("causal")(*inputs, scale=0.7)
    torch.testing.assert_close(found.double(), pytorch(*inputs, scale=0.7), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda q, k, v: (q[:, :3], k, v), "heads % kv_heads == 0\n  here kv_heads = 2, heads = 3"),
        (lambda *each: [x[..., :32] for x in each], "requires d == 64\n  here d = 32"),
        (lambda q, k, v: (q, k, v[:, :, :4]), r"value has shape \[1, 2, 4, 64\]"),
    ],
)
def test_wrong_sizes_are_refused_with_those_sizes(built, change, message):
    with pytest.raises(ValueError, match=message):
        built.function("causal")(*change(*drawn((1, 4, 2, 3, 5))))


def paged_inputs(lengths, block_size, shuffled=True):
    """The inputs, and each sequence's keys and values. The rest of the cache is NaN, and of the table -1."""
    generator = torch.Generator().manual_seed(2)
    counts = [-(-length // block_size) for length in lengths]
    order = torch.randperm(sum(counts), generator=generator) if shuffled else torch.arange(sum(counts))
    caches = torch.full((2, sum(counts), block_size, 3, 64), torch.nan, dtype=torch.float16)
    table = torch.full((len(lengths), max(counts) + 1), -1, dtype=torch.int32)
    sequences = []
    for row, (length, blocks) in enumerate(zip(lengths, order.split(counts), strict=True)):
        places = torch.arange(length)
        sequences.append(torch.randn(2, length, 3, 64, generator=generator).half())
        caches[:, blocks[places // block_size], places % block_size] = sequences[-1]
        table[row, : len(blocks)] = blocks
    query = torch.randn(len(lengths), 9, 64, generator=generator).half()
    return [query, *caches, table, torch.tensor(lengths, dtype=torch.int32)], sequences


def decoded(query, sequences):
    rows = [
        pytorch(token[None, :, None], *both.transpose(1, 2)[:, None], causal=False)[0, :, 0]
        for token, both in zip(query, sequences, strict=True)
    ]
    return torch.stack(rows)


@pytest.mark.parametrize(("block_size", "shuffled"), [(16, True), (16, False), (128, True), (5, True)])
def test_paged_attention(built, block_size, shuffled):
    inputs, sequences = paged_inputs([1, 17, 0, 512, 4099], block_size, shuffled)
    exact = decoded(inputs[0], sequences)
    torch.testing.assert_close(built.function("paged")(*inputs).double(), exact, rtol=1e-3, atol=3e-4)
    torch.testing.assert_close(reference(built, "paged", inputs), [exact], rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("entry", [-1, 40, -(2**31), 2**31 - 1])
def test_a_block_outside_the_cache_is_left_out(built, entry):
    """The host model would stop a kernel that left a tensor by one byte."""
    inputs, sequences = paged_inputs([320, 320], 16)
    table, lengths = inputs[3:]
    table[0, 3], table[1] = entry, entry
    lengths[0] = 2**31 - 1
    kept = np.r_[:48, 64:320]
    found = built.function("paged")(*inputs)
    exact = decoded(inputs[0][:1], [sequences[0][:, kept]])
    torch.testing.assert_close(found[:1].double(), exact, rtol=1e-3, atol=3e-4)
    assert not found[1].any()
