"""The kernels, their NumPy references and their shape rules, each against PyTorch on the CPU."""

import math
import random

import numpy as np
import pytest

from opreg.checks.references import Expected
from opreg.errors import UserError
from opreg.runtime.function import Function
from opreg.runtime.library import DeviceTensor
from opreg.values.arrays import widen
from opreg.values.attrs import complete_attrs
from opreg.values.shapes import bind
from opreg_plugins.ascendc.kinds import KINDS
from opreg_plugins.ascendc.kinds.reference import evaluate

torch = pytest.importorskip("torch")

INDEXING = ("gather", "index_select", "scatter_add")
POOLING = ("avg_pool2d", "max_pool2d")
SPECIALS = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-45, 6e-8, 1.0]


def pytorch(kind, inputs, attrs):
    """PyTorch's outputs. Floats are widened, which is exact, so that its sums serve as the truth."""
    given = {name: torch.from_numpy(widen(array)) for name, array in inputs.items()} | attrs
    if kind in POOLING:
        given["divisor_override"] = attrs.get("divisor_override") or None
        given = {name: value for name, value in given.items() if value is not None}
        return [getattr(torch.nn.functional, kind)(**given).numpy()]
    if kind == "sort":
        return [each.numpy() for each in torch.sort(**given, stable=True)]
    if kind == "topk":
        # PyTorch leaves the order of ties open in topk. Ours is that of its stable sort.
        values = torch.topk(**given).values
        order = torch.sort(given["input"], stable=True, dim=attrs["dim"], descending=attrs["largest"]).indices
        return [values.numpy(), (order.narrow(attrs["dim"], 0, attrs["k"]) if order.ndim else order).numpy()]
    return [getattr(torch, kind)(**given).numpy()]


def make_inputs(kind, dtype, shapes, attrs, seed=0):
    """Sums get small whole numbers, which add exactly in any order. The rest get ties and special values."""
    rng = np.random.default_rng(seed)
    inputs = {}
    for name, shape in shapes.items():
        if name == "index":
            extents = shapes["input"] or [1]
            inputs[name] = np.asarray(rng.integers(0, max(1, extents[attrs["dim"] % len(extents)]), shape))
        elif np.dtype(dtype).kind == "i":
            inputs[name] = np.asarray(rng.integers(-(2**31), 2**31, shape), dtype)
        else:
            sums = kind in ("scatter_add", "avg_pool2d")
            values = (
                rng.integers(-9, 10, shape) if sums else rng.standard_normal(shape).round(rng.integers(1, 9))
            )
            specials = rng.choice(SPECIALS[:5] if sums else SPECIALS, shape)
            inputs[name] = np.where(rng.random(shape) < rng.choice([0, 0.001, 0.2]), specials, values).astype(
                dtype
            )
    return inputs


def assert_agrees(kernel, inputs, attrs):
    operator = kernel.manifest.operator
    wanted = pytorch(operator.kind, inputs, attrs)
    with np.errstate(invalid="ignore"):
        defined = evaluate(
            operator, {n: widen(a) for n, a in inputs.items()}, complete_attrs(operator, attrs)
        )
    defined = defined.values if isinstance(defined, Expected) else defined
    note = f"{ {name: array.shape for name, array in inputs.items()} } {attrs}"
    for actual, reference, exact in zip(kernel(inputs, attrs), defined.values(), wanted, strict=True):
        np.testing.assert_array_equal(actual, exact.astype(actual.dtype), note, strict=True)
        np.testing.assert_array_equal(reference.reshape(exact.shape), exact, note)
        if operator.kind == "sort":
            np.testing.assert_array_equal(np.signbit(actual), np.signbit(exact), note)


def draw_shape(rng, rank, volume):
    extents = []
    for _ in range(rank):
        extents.append(max(1, int((volume / math.prod(extents)) ** rng.random())))
    return rng.sample(extents, rank)


def draw_call(kind, rng, volume):
    if kind in POOLING:
        shape = draw_shape(rng, rng.choice((3, 4)), volume)
        kernel = [max(1, int(min(extent + 2, 300) ** rng.random() ** 2)) for extent in shape[-2:]]
        attrs = {
            "kernel_size": kernel,
            "stride": [max(1, int((2 * k + 1) ** rng.random())) for k in kernel],
            "padding": [rng.randint(0, k // 2) for k in kernel],
            "ceil_mode": rng.random() < 0.5,
        }
        if kind == "max_pool2d":
            return {"input": shape}, attrs | {"dilation": [rng.choice((1, 1, 2, 3, 50)) for _ in kernel]}
        return {"input": shape}, attrs | {
            "count_include_pad": rng.random() < 0.5,
            "divisor_override": rng.choice((0, 0, -3)),
        }
    shape = draw_shape(rng, rng.choice((1, 2, 2, 3, 3, 4, 7)), volume)
    dim = rng.randrange(-len(shape), len(shape))
    if kind == "sort":
        return {"input": shape}, {"dim": dim, "descending": rng.random() < 0.5}
    if kind == "topk":
        return {"input": shape}, {
            "k": int((shape[dim] + 1) ** rng.random()),
            "dim": dim,
            "largest": rng.random() < 0.5,
        }
    index = [rng.randint(1, extent) if rng.random() < 0.2 else extent for extent in shape]
    index[dim] = max(1, int((2 * volume * shape[dim] / math.prod(shape)) ** rng.random()))
    shapes = {"input": shape, "index": [index[dim]] if kind == "index_select" else index}
    if kind == "scatter_add":
        shapes["src"] = [extent + (rng.random() < 0.2) for extent in index]
    return shapes, {"dim": dim}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("rows", "length"), [(41, 1), (300, 7), (3, 4097), (1, 200_000)])
def test_rows(built, kind, rows, length):
    shapes = {"input": [rows, length]}
    if kind in POOLING:
        shapes, attrs = {"input": [1, rows, length]}, {"kernel_size": 3, "stride": 2, "padding": 1}
    elif kind in INDEXING:
        picked = [length] if kind == "index_select" else [rows, length]
        shapes, attrs = (
            shapes | dict.fromkeys(["index", "src"][: 1 + (kind == "scatter_add")], picked),
            {"dim": 1},
        )
    else:
        attrs = {"dim": -1} | ({"k": (length + 3) // 4, "largest": True} if kind == "topk" else {})
    assert_agrees(built[kind], make_inputs(kind, built[kind].dtype, shapes, attrs, rows), attrs)


@pytest.mark.parametrize("kind", KINDS)
def test_drawn_calls(built, kind):
    rng, kernel, ran = random.Random(kind), built[kind], 0
    for seed in range(60):
        shapes, attrs = draw_call(kind, rng, rng.choice((300, 5000, 60_000)))
        dtype = rng.choice(kernel.manifest.variants).dtype.numpy
        if library_shapes(kernel, shapes, attrs):
            assert_agrees(kernel, make_inputs(kind, dtype, shapes, attrs, seed), attrs)
            ran += 1
    assert ran >= 20


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("length", [100, 9000])
def test_nan_is_greater_than_infinity_and_zeros_tie(built, length, descending):
    rows = np.random.default_rng(1).choice(SPECIALS, (2, length))
    assert_agrees(built["sort"], {"input": rows.astype("float32")}, {"dim": 1, "descending": descending})
    for k in (1, length // 6, length - 5):
        assert_agrees(
            built["topk"], {"input": rows.astype("float16")}, {"k": k, "dim": 1, "largest": descending}
        )


@pytest.mark.parametrize("pattern", ["equal", "rising", "falling"])
def test_long_rows_that_merge_unevenly(built, pattern):
    row = {"equal": np.zeros, "rising": np.arange, "falling": lambda n: -np.arange(n)}[pattern](70_001)
    assert_agrees(built["sort"], {"input": row.astype("float32")}, {"dim": 0})


@pytest.mark.parametrize(
    ("rows", "length", "k"), [(21, 9000, 1), (21, 9000, 512), (1, 70_001, 50), (7, 11_000, 9)]
)
def test_topk_of_long_rows_drops_only_what_cannot_be_kept(built, rows, length, k):
    rng = np.random.default_rng(k)
    rising = np.arange(length) // 3
    patterns = [rng.integers(0, 300, length), rising, -rising, np.full(length, -np.inf), np.zeros(length)]
    patterns += [
        np.where(rng.random(length) < 0.001, rng.choice(SPECIALS, length), each) for each in patterns[::3]
    ]
    for largest in (True, False):
        attrs = {"k": k, "dim": 1, "largest": largest}
        assert_agrees(built["topk"], {"input": np.resize(np.float16(patterns), (rows, length))}, attrs)


def test_every_addend_has_one_target(built):
    inputs = make_inputs(
        "scatter_add", "int32", {"input": [5000], "index": [9000], "src": [9000]}, {"dim": 0}
    )
    assert_agrees(built["scatter_add"], inputs | {"index": np.full(9000, 4321)}, {"dim": 0})


def test_index_that_is_shorter_on_many_axes(built):
    shapes = {"input": [3] * 7, "index": [2] * 7}
    assert_agrees(built["gather"], make_inputs("gather", "int32", shapes, {"dim": 0}), {"dim": 0})
    inputs = make_inputs("scatter_add", "int32", shapes | {"src": [3] * 7}, {"dim": 6})
    assert_agrees(built["scatter_add"], inputs, {"dim": 6})


@pytest.mark.parametrize("kind", KINDS)
def test_one_compiled_graph_serves_all_sizes(built, kind):
    manifest = built[kind].manifest
    function = Function(manifest, lambda target, soc: manifest, "kinds")
    torch.compiler.reset()
    model = torch.compile(
        lambda inputs, attrs: function(**inputs, **attrs), fullgraph=True, dynamic=True, backend="eager"
    )
    for rows, length, count in ((5, 11, 7), (6, 12, 15), (9, 10, 3), (8, 17, 4)):
        shapes, attrs = {"input": [rows, length]}, {"dim": 1}
        if kind in POOLING:
            shapes, attrs = (
                {"input": [2, rows, length]},
                {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True},
            )
        elif kind in INDEXING:
            shapes["index"] = [count] if kind == "index_select" else [rows, count]
        elif kind == "topk":
            attrs |= {"k": min(count, length), "largest": True}
        if kind == "scatter_add":
            shapes["src"] = shapes["index"]
        inputs = make_inputs(kind, built[kind].dtype, shapes, attrs)
        with torch._dynamo.config.patch(error_on_recompile=True):
            found = model({name: torch.from_numpy(array) for name, array in inputs.items()}, attrs)
        wanted = pytorch(kind, inputs, attrs)[0]
        first = found[0] if isinstance(found, tuple) else found
        np.testing.assert_array_equal(first.numpy(), wanted.astype(built[kind].dtype))


def library_shapes(kernel, shapes, attrs):
    """The outputs' shapes, or None for a refused call. The shape rule and the library must agree on which."""
    operator, variant = kernel.manifest.operator, kernel.manifest.variants[0]
    attrs = complete_attrs(operator, attrs)
    try:
        bound = bind(operator, shapes, attrs, kernel.manifest.soc).shapes
    except UserError:
        bound = None
    tensors = {
        name: DeviceTensor(dtype.name, (bound or shapes).get(name, [1]), 0)
        for name, dtype in variant.dtypes.items()
    }
    if bound is None:
        with pytest.raises(UserError) as refusal:
            kernel.launcher.library.choose(tensors, attrs)
        assert "lacks the shape" not in str(refusal.value), (shapes, attrs)
        return None
    kernel.launcher.library.choose(tensors, attrs)
    return bound


def draw_odd_call(kind, rng):
    """Scalars, empty tensors, and attrs and shapes that are often wrong."""
    rank = rng.choice((2, 3, 3, 4, 4, 4, 5) if kind in POOLING else (0, 1, 1, 2, 2, 3))

    def shape(rank):
        return [
            rng.choice((0, 1, 2, 2, 3, 3, 5, 5, 5))
            for _ in range(rank if rng.random() < 0.9 else rng.randrange(3))
        ]

    def pair(least):
        return [
            rng.choice((least - 1, *[least, least, least + 1, least + 2] * 4))
            for _ in range(rng.choice((1, 2, 2)))
        ]

    shapes, dim = {"input": shape(rank)}, rng.randint(-rank - 1, rank)
    if kind in POOLING:
        attrs = {
            "kernel_size": pair(1),
            "stride": pair(1),
            "padding": pair(0),
            "ceil_mode": rng.random() < 0.5,
        }
        return shapes, attrs | ({"dilation": pair(1)} if kind == "max_pool2d" else {})
    if kind in INDEXING:
        shapes["index"] = shape(1 if kind == "index_select" else rank)
        return shapes | ({"src": shape(rank)} if kind == "scatter_add" else {}), {"dim": dim}
    return shapes, {"dim": dim} | ({"k": rng.randint(-1, 4), "largest": True} if kind == "topk" else {})


@pytest.mark.parametrize("kind", KINDS)
def test_it_refuses_what_pytorch_refuses(built, kind):
    rng, kernel, verdicts = random.Random(kind), built[kind], []
    for _ in range(300):
        shapes, attrs = draw_odd_call(kind, rng)
        inputs = make_inputs(kind, kernel.dtype, shapes, attrs)
        verdicts.append(library_shapes(kernel, shapes, attrs) is not None)
        if verdicts[-1]:
            assert_agrees(kernel, inputs, attrs)
        else:
            with pytest.raises((RuntimeError, IndexError)):
                pytorch(kind, inputs, attrs)
                pytest.fail(f"PyTorch takes {shapes} {attrs}")
    assert 20 < sum(verdicts) < 280
