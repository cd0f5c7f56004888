"""`@` in formulas: each operator is YAML alone, and is compared with PyTorch on the host model."""

import os

import numpy as np
import pytest

from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.runtime.calling import run_arrays
from opreg.runtime.launcher import open_launcher
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings
from opreg.testing import ScratchProject

LINEAR = "inputs: {x: {shape: [..., k]}, weight: {shape: [n, k]}}\n"
OPERATORS = {
    "linear": f"{LINEAR}formula: y = x @ weight.T\ndtypes: [float32]",
    "batched": """
inputs:
  a: {shape: [..., m, k], broadcast: true}
  b: {shape: [..., k, n], broadcast: true}
  shift: {shape: [..., 1, n], broadcast: true}
formula: c = a @ b * 0.5 + shift
dtypes: [float32]""",
    "lora": """
inputs:
  x: {shape: [tokens, k], domain: [-2, 2]}
  down: {shape: [adapters, rank, k], domain: [-1, 1]}
  up: {shape: [adapters, n, rank], domain: [-1, 1]}
  ids: {shape: [tokens], dtype: int32, domain: [-1, adapters]}
formula: y = (x[:, None, :] @ down[ids].T @ up[ids].T)[:, 0]
dtypes: [float16]""",
    "gated_mlp": """
inputs:
  x: {shape: [..., k]}
  gate: {shape: [hidden, k], domain: [-2, 2]}
  up: {shape: [hidden, k], domain: [-2, 2]}
  down: {shape: [k, hidden], domain: [-2, 2]}
formula: y = (silu(x @ gate.T) * (x @ up.T)) @ down.T
dtypes: [bfloat16]""",
    "w4a16": """
inputs:
  x: {shape: [..., 32 * groups]}
  packed: {shape: [n, 16 * groups], dtype: uint8, domain: [0, 255]}
  scale: {shape: [n, groups], domain: [0.001, 0.1]}
formula: |
  bytes = reshape(packed, [n, groups, 16])
  weight = (concat(bytes & 15, bytes >> 4) - 8) * scale[:, :, None]
  y = x @ reshape(weight, [n, -1]).T
dtypes: [float16]""",
    "scores": """
inputs:
  q: {shape: [batch, s, heads, d], dtype: int8, domain: [-128, 127]}
  key: {shape: [batch, t, heads, d], dtype: int8, domain: [-128, 127]}
formula: y = permute(q, [0, 2, 1, 3]) @ permute(key, [0, 2, 3, 1])
dtypes: [{q: int8, y: int32}]""",
    "w8a8": """
inputs:
  x: {shape: [..., k], domain: [-5, 5]}
  weight: {shape: [n, k], dtype: int8, domain: [-127, 127]}
  scale: {shape: [n], domain: [0.001, 0.1]}
formula: |
  step = amax(abs(x)) / 127 + 1e-9
  y = (cast(x / step, int8) @ weight.T) * step * scale
require: [k >= 1]  # an empty row has no largest value
dtypes: [float16]""",
    "weight_gradient": """
inputs: {g: {shape: [..., n]}, x: {shape: [..., k]}, total: {shape: [n, k]}}
outputs: {total: {}}
formula: total = total + reshape(g, [-1, n]).T @ reshape(x, [-1, k])
dtypes: [float32]""",
}
QUICK = ("linear", "batched", "lora")


@pytest.fixture(scope="module")
def built(make_project):
    project = make_project(
        {f"registry/{n}.yaml": f"backend: ascendc\n{text}\n" for n, text in OPERATORS.items()}
    )
    project.launchers = {}
    yield project
    for launcher in project.launchers.values():
        launcher.close()


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def call(built, name, **inputs):
    if name not in built.launchers:
        names = QUICK if name in QUICK else tuple(OPERATORS.keys() - QUICK)
        built.scons("build", "target=host", f"op={','.join(names)}")
        for plan in Project(Settings(built.root, os.environ, op=names, target="host")).plans():
            built.launchers[plan.operator.name] = open_launcher(Manifest.load(plan.manifest, built.root))
    (output,) = run_arrays(built.launchers[name], inputs, {})[1].values()
    assert not built.launchers[name].take_warnings()
    return output


def whole(dtype, *shape, most=2):
    """Small whole numbers, which add exactly in any order."""
    return np.random.default_rng([1, *shape]).integers(-most, most + 1, shape).astype(dtype)


def plan(folder, text):
    project = ScratchProject(folder, {"registry/op.yaml": f"backend: ascendc\n{text}\n"})
    return Project(Settings(project.root, project.environ, op=("op",), target="host")).plans()[0]


@pytest.mark.parametrize(
    ("leading", "n", "k"),
    [((1, 4), 300, 576), ((), 33, 5), ((2, 3, 25), 17, 40), ((3,), 20, 140_000), ((2,), 9, 0), ((0,), 9, 4)],
)
def test_a_linear_layer(built, torch, leading, n, k):
    x, weight = whole("f4", *leading, k), whole("f4", n, k)
    wanted = torch.nn.functional.linear(torch.from_numpy(x), torch.from_numpy(weight))
    np.testing.assert_array_equal(call(built, "linear", x=x, weight=weight), wanted.numpy(), strict=True)


def test_leading_axes_become_rows_so_that_weights_are_read_once(built):
    x, weight = whole("f4", 4, 2, 64), whole("f4", 1536, 64)
    call(built, "linear", x=x, weight=weight)
    counts = built.launchers["linear"].counts()
    assert counts["tensors"]["weight"]["read"] == weight.nbytes
    assert sum(map(bool, counts["cores"])) >= 16


@pytest.mark.parametrize(
    ("of_a", "of_b", "of_shift"),
    [((), (), ()), ((3, 2), (3, 2), (3, 2)), ((3, 1), (2,), (3, 1)), ((5, 4), (), (4,)), ((), (50,), ())],
)
@pytest.mark.parametrize(("m", "n", "k"), [(7, 35, 19), (1, 5, 1100), (2, 3, 0)])
def test_batches_broadcast(built, torch, of_a, of_b, of_shift, m, n, k):
    inputs = {
        "a": whole("f4", *of_a, m, k),
        "b": whole("f4", *of_b, k, n),
        "shift": whole("f4", *of_shift, 1, n),
    }
    a, b, shift = map(torch.from_numpy, inputs.values())
    np.testing.assert_array_equal(
        call(built, "batched", **inputs), (a @ b * 0.5 + shift).numpy(), strict=True
    )


def test_an_index_picks_each_tokens_weights_where_they_lie(built, torch):
    x, down, up = whole("f2", 6, 40, most=1), whole("f2", 3, 8, 40, most=1), whole("f2", 3, 50, 8, most=1)
    ids = np.array([2, -1, 0, 3, 2, -(2**31)], "i4")
    wanted = torch.zeros(6, 50)
    for token in (0, 2, 4):
        rows = [torch.from_numpy(each).float() for each in (up[ids[token]], down[ids[token]], x[token])]
        wanted[token] = rows[0] @ (rows[1] @ rows[2])
    np.testing.assert_array_equal(call(built, "lora", x=x, down=down, up=up, ids=ids), wanted)


def test_inner_sizes_that_differ_in_a_call_are_refused_with_the_sizes(built):
    with pytest.raises((UserError, ValueError), match=r"(?s)\[5, 9\].*k = 8"):
        call(built, "linear", x=whole("f4", 4, 8), weight=whole("f4", 5, 9))


@pytest.mark.slow
def test_a_gated_mlp_rounds_its_hidden_layer_as_torch_does(built, torch):
    import ml_dtypes

    shapes = {"x": (2, 9, 48), "gate": (130, 48), "up": (130, 48), "down": (48, 130)}
    inputs = {name: whole(ml_dtypes.bfloat16, *shape) for name, shape in shapes.items()}
    inputs["up"] = inputs["up"][::-1].copy()
    x, gate, up, down = (torch.from_numpy(each.astype("f4")) for each in inputs.values())
    hidden = (torch.nn.functional.silu(x @ gate.T) * (x @ up.T)).bfloat16().float()
    np.testing.assert_allclose(call(built, "gated_mlp", **inputs).astype("f4"), hidden @ down.T, 2**-8, 1e-2)


@pytest.mark.slow
def test_packed_int4_weights(built, torch):
    rng = np.random.default_rng(0)
    nibbles, scale = (
        rng.integers(0, 16, (70, 3, 32), np.uint8),
        np.float16(2.0 ** rng.integers(-3, 1, (70, 3))),
    )
    packed, x = (nibbles[..., :16] | nibbles[..., 16:] << 4).reshape(70, 48), whole("f2", 5, 96)
    weight = (torch.from_numpy(nibbles) - 8.0) * torch.from_numpy(scale).float()[..., None]
    wanted = torch.nn.functional.linear(torch.from_numpy(x).float(), weight.reshape(70, 96)).half()
    np.testing.assert_array_equal(call(built, "w4a16", x=x, packed=packed, scale=scale), wanted)


@pytest.mark.slow
def test_int8_heads_multiply_exactly_where_they_lie(built, torch):
    q, key = whole("i1", 2, 19, 3, 1500, most=127), whole("i1", 2, 21, 3, 1500, most=127)
    q[0, 0, 0] = key[0, 0, 0] = 127  # their product is odd, and above 2^24
    key[0, 0, 0, 0] = 126
    wanted = torch.einsum("bshd,bthd->bhst", torch.from_numpy(q).long(), torch.from_numpy(key).long())
    np.testing.assert_array_equal(call(built, "scores", q=q, key=key), wanted)


@pytest.mark.slow
@pytest.mark.parametrize("leading", [(3, 700), (0,)])
def test_a_sum_over_the_leading_axes_updates_a_tensor_in_place(built, torch, leading):
    g, x, total = whole("f4", *leading, 21), whole("f4", *leading, 35), whole("f4", 21, 35)
    wanted = torch.from_numpy(total) + torch.from_numpy(g).flatten(0, -2).T @ torch.from_numpy(x).flatten(
        0, -2
    )
    np.testing.assert_array_equal(call(built, "weight_gradient", g=g, x=x, total=total), wanted)


@pytest.mark.slow
def test_the_standard_cases_pass(built):
    built.scons("test", "target=host", "strict=1", "op=batched,lora,gated_mlp,w4a16,w8a8,scores")
    assert {row["status"] for row in built.results()} == {"passed"}


@pytest.mark.parametrize(
    ("text", "families"),
    [
        (OPERATORS["linear"], ["Contract"]),
        (OPERATORS["batched"], ["Contract"]),
        (OPERATORS["lora"], ["Contract"] * 2),
        (OPERATORS["gated_mlp"], ["Contract"] * 3),
        (OPERATORS["w4a16"], ["Map", "Contract"]),
        (OPERATORS["w8a8"], ["InnerReduce", "Contract"]),
        (OPERATORS["scores"], ["Contract"]),
        (OPERATORS["weight_gradient"], ["Contract"]),
        ("inputs: {x: {shape: [m, k]}, v: {shape: [k]}}\nformula: y = x @ v", ["Contract"]),
        (f"{LINEAR}formula: y = reshape(x @ weight.T, [..., n, 1])", ["Contract"]),
        (f"{LINEAR}formula: y = (x @ weight.T)[..., 1:]\nrequire: [n >= 1]", ["Contract", "Map"]),
        (f"{LINEAR}formula: y = softmax(x @ weight.T)", ["Contract", "InnerReduce"]),
        (f"{LINEAR}formula: y = x[..., ::2] @ weight[:, ::2].T", ["Map", "Map", "Contract"]),
        # Other cores still read the rows that an epilogue would overwrite.
        (
            "inputs: {x: {shape: [m, k]}, w: {shape: [k, k]}}\noutputs: {x: {}}\nformula: x = x @ w",
            ["Contract", "Map"],
        ),
    ],
)
def test_the_cut_into_kernels(tmp_path, text, families):
    facts = next(
        iter(plan(tmp_path, text if "dtypes" in text else f"{text}\ndtypes: [float32]").facts.values())
    )
    assert [kernel["family"] for kernel in facts["kernels"]] == families


@pytest.mark.parametrize(
    ("formula", "message", "mended"),
    [
        ("x @ weight", r"3:14: the inner sizes of \[..., k\] @ \[n, k\] differ: k and n", "x @ weight.T"),
        ("x @ 2", r"@ needs a last axis on each side", "x * 2"),
        ("x.T @ x", r"has no axis -2", "reshape(x, [-1, k]).T @ reshape(x, [-1, k])"),
        ("linear(x, weight)", r"write x @ weight.T", "x @ weight.T"),
    ],
)
def test_a_mistake_is_refused_at_its_place(tmp_path, formula, message, mended):
    with pytest.raises(UserError, match=message):
        plan(tmp_path, f"{LINEAR}formula: y = {formula}\ndtypes: [float16]")
    inputs = LINEAR if "weight" in mended else "inputs: {x: {shape: [..., k]}}\n"
    plan(tmp_path, f"{inputs}formula: y = {mended}\ndtypes: [float16]")
