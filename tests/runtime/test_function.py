import sys
from contextlib import nullcontext
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

import opreg
from opreg.runtime.function import Function

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def ops(manifests):
    def function(name):
        return Function(manifests(name), lambda target, soc: manifests(name))

    return SimpleNamespace(**{name: function(name) for name in ("norm", "swiglu", "bump", "faulty")})


def random(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def test_strided_arrays_and_tensors_agree_with_pytorch(ops):
    x, weight = random(10, 6).T, random(20)[::2]
    expected = torch.nn.functional.rms_norm(x, [10], weight, 0.5)
    torch.testing.assert_close(ops.norm(x, weight, eps=0.5), expected)
    torch.testing.assert_close(torch.ops.opreg.norm(x, weight, 0.5), expected)
    np.testing.assert_allclose(ops.norm(x.numpy(), weight.numpy(), 0.5), expected, rtol=1e-5)
    assert ops.norm.evidence == "host"


@pytest.mark.parametrize(
    "make", [lambda v: np.array(v, ml_dtypes.bfloat16), lambda v: torch.tensor(v, dtype=torch.bfloat16)]
)
def test_a_strided_view_is_updated_in_place(ops, make):
    whole = make([1, 2, 3, 4])
    view = whole[::2]
    updated, doubled = ops.bump(view, make(10))
    assert updated is view
    assert (whole.tolist(), doubled.tolist()) == ([11, 2, 13, 4], [2, 6])


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        (lambda: [random(4).double()], TypeError, "does not take x: float64"),
        (lambda: [np.ones(4, np.float16)], TypeError, "does not take x: float16"),
        (lambda: [[1.0, 2.0]], TypeError, "not list"),
        (lambda: [random(4), np.ones(4, np.float32)], TypeError, "not a mixture"),
        (list, TypeError, 'needs the argument "x"'),
        (lambda: [random(4), random(5)], ValueError, r"weight has shape \[5\]"),
        (lambda: [random(4), random(4).to("meta")], ValueError, "x is on cpu, weight is on meta"),
        (lambda: [np.ones(4, np.float32), None, "small"], ValueError, "eps cannot be 'small'"),
    ],
)
def test_a_wrong_call_raises_a_clear_exception(ops, arguments, kind, words):
    with pytest.raises(kind, match=words):
        ops.norm(*arguments())


def test_a_fault_in_the_kernel_raises_and_the_next_call_works(ops):
    with pytest.raises(RuntimeError, match=r"kernel\.asc:9"):
        ops.faulty(random(8), fault=1)
    assert torch.equal(ops.faulty(random(8)), random(8))


def test_a_crash_in_the_kernel_raises_each_time_and_the_next_call_works(ops):
    for _ in range(2):
        with pytest.raises(RuntimeError, match=r"operators/faulty/kernel\.asc:9: .* SIGSEGV at address 0,"):
            ops.faulty(random(8), fault=3)
    assert torch.equal(ops.faulty(random(8)), random(8))


def test_opcheck_passes(ops):
    torch.library.opcheck(torch.ops.opreg.norm, (random(3, 8),))
    torch.library.opcheck(torch.ops.opreg.swiglu, (random(2, 3, 8),))
    torch.library.opcheck(torch.ops.opreg.bump, (random(3, 8), random(8)))


def test_a_model_compiles_to_one_graph_for_all_sizes(ops):
    weight = torch.nn.Parameter(random(16))
    model = torch.compile(
        lambda x: torch.ops.opreg.swiglu(ops.norm(x, weight)) + 1,
        fullgraph=True,
        dynamic=True,
        backend="aot_eager",
    )
    for rows in (3, 5):
        gate, up = torch.nn.functional.rms_norm(random(rows, 16), [16], weight, 1e-6).chunk(2, -1)
        with torch._dynamo.config.patch(error_on_recompile=True):
            result = model(random(rows, 16))
        torch.testing.assert_close(result, torch.nn.functional.silu(gate) * up + 1)
    with pytest.raises(RuntimeError, match="has no gradient"):
        result.sum().backward()


def test_loading_again_after_an_edit_gives_the_new_build(project):
    functions = []
    for factor in (2, 3):
        project.write("registry/scale.yaml", f"backend: ascendc\nformula: y = x * {factor}\ndtypes: float32")
        functions.append(opreg.load("scale", project=project.root, target="host"))
        assert torch.ops.opreg.scale(torch.ones(1)).item() == factor
    assert [function(torch.ones(1)).item() for function in functions] == [2, 3]


def test_an_npu_launch_comes_after_all_that_torch_has_queued(manifests, monkeypatch):
    """A mock of torch_npu, whose queue empties only when `npu_stream` is read."""
    from opreg.runtime.torch_npu import NpuLauncher

    queue, launches = ["the op that made x"], []

    class Stream:
        @property
        def npu_stream(self):
            queue.clear()
            return 7

    class Library:
        def choose(self, *arguments):
            pass

        def launch(self, tensors, attrs, variant, stream, allocate):
            waiting = list(queue)
            allocate(64)
            launches.append((stream, waiting + queue, tensors["x"].address))

    class Queued(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            queue.extend(name for name in ("contiguous", "empty") if name == function.__name__)
            return function(*args, **kwargs or {})

    npu = SimpleNamespace(device=nullcontext, current_stream=lambda device: Stream())
    monkeypatch.setitem(sys.modules, "torch_npu", SimpleNamespace(npu=npu, get_npu_format=lambda tensor: 2))
    monkeypatch.setattr(NpuLauncher, "_load", lambda *_: (manifests("swiglu"), Library()))
    x = random(8, 3).T
    with Queued():
        outputs = NpuLauncher(None).run(x.device, {"x": x}, {})
    [(stream, overtaken, address)] = launches
    assert (stream, overtaken, outputs["y"].shape) == (7, [], (3, 4))
    assert address != x.data_ptr()
