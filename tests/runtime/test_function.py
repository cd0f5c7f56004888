import copy
import inspect
import os
import pickle
import pydoc
import signal
import subprocess
import sys
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

import opreg
from opreg.runtime.function import Function

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module", params=["python", "native"])
def ops(request, manifests, native_files):
    def function(name):
        files = native_files if request.param == "native" else []
        made = Function(manifests(name), lambda target, soc: manifests(name), native_files=files)
        assert made.binding == request.param
        return made

    names = ("norm", "swiglu", "bump", "faulty", "widen", "named")
    return SimpleNamespace(**{name: function(name) for name in names})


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


@pytest.mark.parametrize("backend", ["ascendc", "tilelang"])
def test_a_function_keeps_the_build_that_it_was_loaded_with(built, backend):
    functions = []
    for inputs in ("[a, b]", "[b, a]"):
        built.write(
            "registry/minus.yaml",
            f"backend: {backend}\ninputs: {inputs}\nformula: y = a - b\ndtypes: float32",
        )
        functions.append(opreg.load("minus", project=built.root, target="host", namespace="held"))
    ten, one = torch.tensor([10.0]), torch.tensor([1.0])
    assert [function(ten, one).item() for function in functions] == [9, -9]
    assert torch.ops.held.minus(ten, one).item() == -9 and not hasattr(torch.ops.opreg, "minus")
    assert copy.deepcopy(functions[0]) is functions[0]
    assert pickle.loads(pickle.dumps(functions[1]))(a=ten, b=one).item() == 9


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_during_a_call_of_another_thread_can_call(ops, monkeypatch):
    x, inside, forking = np.ones(4, np.float32), threading.Event(), threading.Event()
    run_arrays = opreg.runtime.function.run_arrays

    def slowly(*arguments):
        inside.set()
        forking.wait()
        return run_arrays(*arguments)

    monkeypatch.setattr(opreg.runtime.function, "run_arrays", slowly)
    os.register_at_fork(before=forking.set)
    thread = threading.Thread(target=ops.named, args=(x,))
    thread.start()
    inside.wait()
    if (child := os.fork()) == 0:
        try:
            signal.alarm(20)
            os._exit(int(ops.named(x)[0]))
        finally:
            os._exit(1)
    thread.join()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2


def test_out_and_dtype_choose_the_output(ops):
    x = torch.tensor([1, 2, 3], dtype=torch.int8)
    assert ops.widen(x).dtype == torch.float16
    assert ops.widen(x, dtype=torch.bfloat16).dtype == torch.bfloat16
    assert torch.ops.opreg.widen(x, dtype=torch.bfloat16).dtype == torch.bfloat16
    assert ops.widen(x.numpy(), dtype="bfloat16").dtype == ml_dtypes.bfloat16
    for given, whole in (
        (x, torch.zeros(6, dtype=torch.bfloat16)),
        (x.numpy(), np.zeros(6, ml_dtypes.bfloat16)),
    ):
        out = whole[::2]
        assert ops.widen(given, out=out) is out
        assert whole.tolist() == [2, 0, 4, 0, 6, 0]

    def both(x, out):
        return ops.widen(x, out=out) + ops.widen(x, dtype=torch.bfloat16)

    out = torch.zeros(3, dtype=torch.bfloat16)
    result = torch.compile(both, fullgraph=True, backend="aot_eager")(x, out)
    assert (result.tolist(), result.dtype, out.tolist()) == ([4, 8, 12], torch.bfloat16, [2, 4, 6])


def test_an_argument_called_out_stays_the_operators_own(ops):
    assert ops.named(torch.ones(1), out=3, dtype=torch.float32).item() == 3
    assert ops.named(np.ones(1, np.float32)).item() == 2


@pytest.mark.parametrize("convert", [torch.from_numpy, np.asarray])
@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda f, x, y: f(x, y, out=y[:3]), ValueError, r"out has shape \[3\], but y has \[4\]"),
        (lambda f, x, y: f(x, y, out=y > 0), TypeError, "does not take x: float32, step: float32, y: bool"),
        (lambda f, x, y: f(x, y, dtype=(y > 0).dtype), TypeError, "y: bool"),
        (lambda f, x, y: f(x, y, out=y, dtype=(y > 0).dtype), TypeError, "bool, but out has"),
        (lambda f, x, y: f(x, y, out=(y, y)), TypeError, "one tensor for each of y, not 2"),
        (lambda f, x, y: f(x, y, out=x), ValueError, "x is updated in place, but the out of y overlaps it"),
        (lambda f, x, y: f(x[:3], x[1:]), ValueError, "x is updated in place, but step overlaps it"),
    ],
)
def test_a_wrong_destination_is_refused_before_anything_is_written(ops, convert, call, kind, words):
    x, y = convert(np.ones(4, np.float32)), convert(np.ones(4, np.float32))
    with pytest.raises(kind, match=words):
        call(ops.bump, x, y)
    assert x.tolist() == y.tolist() == [1] * 4


def test_only_real_overlap_is_refused(ops):
    whole = torch.tensor([1.0, 2, 3, 4])
    ops.bump(whole[::2], whole[1::2])
    assert whole.tolist() == [3, 2, 7, 4]
    with pytest.raises(ValueError, match="share one address"):
        ops.bump(torch.ones(1).expand(4), whole)
    with pytest.raises(ValueError, match="the out of y is on meta"):
        ops.bump(whole, torch.ones(4), out=torch.ones(4, device="meta"))


@pytest.mark.parametrize("compiled", [False, True])
def test_backward_through_a_tensor_updated_in_place_raises(ops, compiled):
    def model(x, step):
        return ops.bump(x.clone()[1:], step)

    model = torch.compile(model, fullgraph=True, backend="aot_eager") if compiled else model
    for needs, output in ((0, 0), (1, 0), (0, 1)):
        inputs = [torch.ones(4), torch.ones(3)]
        inputs[needs].requires_grad_()
        result = model(*inputs)[output]
        assert result.tolist() == [2, 2, 2]
        with pytest.raises(RuntimeError, match="bump has no gradient"):
            result.sum().backward()


def test_a_leaf_that_needs_a_gradient_is_updated_only_without_grad(ops):
    leaf = torch.ones(2, requires_grad=True)
    with pytest.raises(RuntimeError, match="writes x, a leaf"):
        ops.bump(leaf, torch.ones(2))
    with torch.no_grad():
        ops.bump(leaf, torch.ones(2))
    assert leaf.tolist() == [2, 2]


def test_autocast_lets_a_weight_follow_its_activation(ops):
    x, weight = random(3, 8).bfloat16(), random(8)
    with pytest.raises(TypeError, match="does not take"):
        ops.norm(x, weight)
    expected = ops.norm(x, weight.bfloat16())
    with torch.autocast("cpu", torch.bfloat16):
        for norm in (ops.norm, torch.compile(lambda *a: ops.norm(*a), fullgraph=True, backend="aot_eager")):
            torch.testing.assert_close(norm(x, weight), expected, rtol=0, atol=0)
        assert ops.norm(x.float(), weight).dtype == torch.float32
        assert ops.swiglu(x).dtype == torch.float32  # its only type
        assert ops.bump(x, x.float())[0] is x


def test_help_describes_the_operator(ops):
    text = pydoc.render_doc(ops.norm, renderer=pydoc.plaintext)
    assert "norm(x, weight=None, eps=1e-06, *, out=None, dtype=None) -> y" in text
    assert "weight: a tensor of shape [cols], optional" in text and "x: bfloat16" in text and "rsqrt" in text
    assert str(inspect.signature(ops.named)) == "(x, out=2.0, *, dtype=None)"


EDITED = """
import sys, opreg, torch
for dtype in sys.argv[1:]:
    with open("registry/edited.yaml", "w") as file:
        file.write(f"backend: ascendc\\nformula: y = 2 * x\\ndtypes: [{{x: int32, y: {dtype}}}]")
    opreg.load("edited", target="host")
    model = torch.compile(lambda x: torch.ops.opreg.edited(x) + 1, fullgraph=True)
    result = model(torch.arange(1, 5, dtype=torch.int32))
    assert (result.tolist(), result.dtype) == ([3, 5, 7, 9], getattr(torch, dtype)), result
"""


@pytest.mark.slow
def test_an_edited_operator_meets_no_stale_graph_in_memory_or_on_disk(built, tmp_path):
    environ = built.environ | {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path), "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    subprocess.run(
        [sys.executable, "-c", EDITED, "int32", "float32"], cwd=built.root, env=environ, check=True
    )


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

        def launch(self, tensors, attrs, variant, stream, allocate, ranks, communicator):
            waiting = list(queue)
            allocate(64)
            launches.append((stream, waiting + queue, tensors["x"].address))

    class Queued(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            queue.extend(name for name in ("contiguous", "empty") if name == function.__name__)
            return function(*args, **kwargs or {})

    npu = SimpleNamespace(device=nullcontext, current_stream=lambda device: Stream())
    monkeypatch.setitem(sys.modules, "torch_npu", SimpleNamespace(npu=npu, get_npu_format=lambda tensor: 2))
    monkeypatch.setattr(NpuLauncher, "load", lambda *_: (manifests("swiglu"), Library(), None))
    x = random(8, 3).T
    with Queued():
        outputs = NpuLauncher(None).run(x.device, {"x": x}, {})
    [(stream, overtaken, address)] = launches
    assert (stream, overtaken, outputs["y"].shape) == (7, [], (3, 4))
    assert address != x.data_ptr()
    for out, direct in ((torch.empty(3, 4), True), (torch.empty(4, 3).T, False)):
        assert (NpuLauncher(None).run(x.device, {"x": x}, {}, {}, {"y": out})["y"] is out) == direct
    x = x.contiguous()
    inside = x.view(-1)[:12].view(3, 4)
    assert NpuLauncher(None).run(x.device, {"x": x}, {}, {}, {"y": inside})["y"] is not inside
