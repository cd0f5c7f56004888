"""What only the native torch binding does. test_function.py holds both bindings to the same results and errors."""

import ctypes
import os
import subprocess
import threading
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import opreg
from opreg.runtime.function import Function
from opreg.scons.child import build_operator
from opreg.settings import Settings
from opreg.toolchain import torch_binding

torch = pytest.importorskip("torch")

from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

from opreg.runtime import torch_kernels, torch_native, torch_ops  # noqa: E402

# Its launch is host code, so it needs no device: y = gain * x, and each other attr leaves a trace. It never touches its
# two workspaces, since the CPU's allocator really frees what an NPU's keeps for the stream.
PLUGIN = """
    from pathlib import Path

    from opreg.hookspecs import hookimpl
    from opreg.plan import Unit

    @hookimpl
    def opreg_units(variant):
        return [Unit(f"{variant.name}.cpp", Path(__file__).with_name("relay.j2"), language="host")]
"""
TEMPLATE = """
    {% import "variant.j2" as abi with context %}
    {{ abi.include_args() }}
    static int32_t Launch(const {{ abi.args_type() }}& args)
    {
        const uint8_t* first = args.context.Workspace(12);
        const uint8_t* second = args.context.Workspace(12 + args.room);
        if (args.fail || !first || !second || (first < second + 12 + args.room && second < first + 12)) {
            return args.context.Fail("the relay", 7);
        }
        const float factor = args.gain + args.steps[1] + args.weights[0] + strlen(args.mode.value);
        for (int64_t i = 0; i < args.n; ++i) {
            reinterpret_cast<float*>(args.y.Data())[i] = factor * reinterpret_cast<float*>(args.x.Data())[i];
        }
        if (args.gain == 13) {
            args.context.Warn("an unlucky gain");
        }
        return OPREG_OK;
    }
    {{ abi.register("Launch") }}
"""
RELAY = """
    backend: relay
    inputs: {x: {shape: [n]}}
    outputs: {y: {shape: [n]}}
    attrs:
      gain: 2.0
      room: {type: int, default: 0}
      fail: false
      steps: {type: ints, default: [0, 0]}
      weights: {type: floats, default: [0.0]}
      mode: {type: str, default: ""}
    require: [gain > 0]
    dtypes: [float32]
"""
# In the place of npu_queue.cpp: its tasks wait until somebody drains it.
QUEUE = """
#include <stdexcept>
#include <vector>
#include "npu_queue.h"
static std::vector<std::function<int()>> tasks;
extern "C" {
int drains, failures;
int waiting() { return tasks.size(); }
void drain()
{
    for (auto& task : tasks) {
        try { task(); } catch (const std::runtime_error&) { ++failures; }
    }
    tasks.clear();
}
const opreg::binding::NpuQueue* opreg_npu_queue()
{
    static const opreg::binding::NpuQueue queue{
        [](int32_t, const std::function<void()>& work) { work(); },
        [](AtenTensorHandle) { return true; },
        [](bool wanted) -> void* { if (wanted) { ++drains; drain(); } return nullptr; },
        [](const char*, std::function<int()> task) { tasks.push_back(std::move(task)); }};
    return &queue;
}
}
"""


@pytest.fixture(scope="module")
def relay(make_project):
    files = {"backends/relay.py": PLUGIN, "backends/relay.j2": TEMPLATE, "registry/relay.yaml": RELAY}
    project = make_project(files)
    return build_operator(Settings(project.root, project.environ, target="host"), "relay")


@pytest.fixture(scope="module")
def queue_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("queue") / "queue.so"
    flags = [*torch_binding.kernel_flags(torch_binding.package_folder("torch")), f"-I{torch_binding.FOLDER}"]
    argv = ["g++", "-xc++", "-", "-shared", "-fPIC", *flags, "-o", file]
    subprocess.run(argv, input=QUEUE, text=True, check=True)
    return file


@pytest.fixture
def queued(queue_file, native_files, monkeypatch):
    """Functions for CPU tensors that take the way of an NPU's, and the mock of its queue."""
    native = torch_native.Native(native_files[0], queue_file, "CPU")
    monkeypatch.setattr(torch_ops, "open_native", lambda *_: native)
    queue = ctypes.CDLL(str(queue_file))
    for name in ("drains", "failures"):
        ctypes.c_int.in_dll(queue, name).value = 0
    return lambda manifest: function(manifest, ()), queue


def function(manifest, files, namespace="native"):
    return Function(manifest, lambda target, soc: manifest, namespace, native_files=files)


def count(queue, name):
    return ctypes.c_int.in_dll(queue, name).value


@pytest.mark.parametrize("native", [False, True])
def test_every_type_of_attr_arrives_and_so_do_warnings_and_failures(relay, native_files, native):
    call, x = function(relay, native_files if native else ()), torch.ones(2)
    assert call(x).tolist() == [2, 2]
    assert call(x, 1, steps=[5, 10], weights=[100.0], mode="长").tolist() == [114, 114]
    with pytest.warns(RuntimeWarning, match=r"^an unlucky gain$"):
        assert call(x, 13).tolist() == [13, 13]
    with pytest.raises(RuntimeError, match=r"^the relay failed with code 7$"):
        call(x, fail=True)
    with pytest.raises(ValueError, match=r"^relay requires gain > 0\n  here gain = -1\.0$"):
        torch.ops.native.relay(x, -1.0)
    with pytest.raises(ValueError, match="the attr mode cannot be"):
        call(x, mode="a\0")
    with pytest.raises(TypeError, match='needs the argument "x"'):
        call(None)
    with pytest.raises(ValueError, match='needs the input "x"'):
        torch.ops.native.relay(None)


def test_an_error_from_inside_torch_is_not_lost_to_a_second_try(relay, native_files):
    errors = [RuntimeError("an earlier launch failed")]

    class FailsOnce(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            if errors:
                raise errors.pop()
            return op(*args, **kwargs)

    call, x = function(relay, native_files), torch.ones(2)
    with FailsOnce(), pytest.raises(RuntimeError, match="an earlier launch failed"):
        call(x)


def test_python_sees_only_the_first_call_of_a_shape(relay, native_files, monkeypatch):
    call, planner = function(relay, native_files), Mock(wraps=torch_kernels.plan_call)
    monkeypatch.setattr(torch_kernels, "plan_call", planner)
    for length, gain in ((3, 1), (3, 2), (4, 3), (3, 4), (4, 5)):
        assert call(torch.ones(length), gain).tolist() == [gain] * length
    assert planner.call_count == 2


def test_a_call_copies_no_contiguous_tensor(manifests, native_files):
    bump, x, step = function(manifests("bump"), native_files), torch.ones(64), torch.ones(128)
    for given, copies in ((step[:64], 0), (step[::2], 1)):
        with torch.profiler.profile() as profile:
            bump(x, given)
        assert [event.name for event in profile.events()].count("aten::copy_") == copies
    assert x.tolist() == [3] * 64


def test_overlap_is_refused_in_a_call_whose_shapes_are_known(manifests, native_files):
    bump, x = function(manifests("bump"), native_files), torch.ones(4)
    bump(x[:3].clone(), x[1:])
    for args in ((x[:3], x[1:]), (x[:1].expand(3), torch.ones(3))):
        with pytest.raises(ValueError, match="x is updated in place, but"):
            bump(*args)
    assert x.tolist() == [1] * 4


def test_inputs_and_out_may_share_memory(manifests, native_files):
    norm, x = function(manifests("norm"), native_files), torch.randn(4, 32)
    for weight in (x[0], x[2]):
        torch.testing.assert_close(norm(x, weight), norm(x, weight.clone()), rtol=0, atol=0)
    expected = norm(x[:3], x[3])
    torch.testing.assert_close(norm(x[:3], x[3], out=x[1:]), expected, rtol=0, atol=0)
    assert norm(x[:0], x[0]).shape == (0, 32)


def test_threads_may_share_a_tensor(manifests, native_files):
    named, x, results = function(manifests("named"), native_files), torch.ones(300), {}

    def work(gain):
        results[gain] = {named(x, gain).sum().item() for _ in range(20)}

    threads = [threading.Thread(target=work, args=(gain,)) for gain in (1, 2, 3)]
    for each in (*(thread.start for thread in threads), *(thread.join for thread in threads)):
        each()
    assert results == {1: {300}, 2: {600}, 3: {900}}


def test_a_displaced_kernel_leaves_its_name_to_the_python_binding(relay, manifests, native_files):
    first = function(manifests("named"), native_files)
    other = replace(relay, operator=replace(relay.operator, name="named"))
    assert (function(other, ()).binding, first.binding) == ("python", "native")
    assert not torch._C._dispatch_has_kernel_for_dispatch_key("native::named", "CPU")
    assert first(torch.ones(1), 5).item() == 5


def test_a_wheel_of_the_first_release_can_take_the_name(manifests, native_files):
    named = function(manifests("named"), native_files, "older")
    slot = torch.ops.older._slots["named"]
    # All that such a wheel does, where the schemas are equal.
    slot.binding.function.torch_op = slot.binding.run
    slot.binding = SimpleNamespace(run=lambda x, *attrs: -x)
    assert (torch.ops.older.named(torch.ones(1)).item(), named(torch.ones(1)).item()) == (-1, 2)


def test_later_calls_of_a_shape_join_the_queue_without_draining_it(relay, queued):
    make, queue = queued
    call, x, results = make(relay), torch.tensor([1.0, 2, 3]), []
    assert call(x).tolist() == [2, 4, 6]
    drains = count(queue, "drains")
    for gain in (3, 4):
        results.append(call(x, gain, steps=[0, gain], mode=""))
    assert (queue.waiting(), count(queue, "drains")) == (2, drains)
    x += 1  # on a device this would be queued too, so here it shows that the launches come later
    queue.drain()
    assert [each.tolist() for each in results] == [[12, 18, 24], [16, 24, 32]]


def test_a_workspace_comes_from_torch_and_grows_with_the_need(relay, queued):
    make, queue = queued
    call, x = make(relay), torch.ones(3)
    call(x)

    def largest_block(room):
        with torch.profiler.profile(profile_memory=True) as profile:
            result = call(x, room=room)
        queue.drain()
        assert result.tolist() == [2, 2, 2]
        return max(event.nbytes() for event in profile.profiler.kineto_results.events())

    assert [largest_block(room) for room in (0, 1000, 1000)] == [1024, 1024, 1536]


def test_a_refused_call_never_reaches_the_queue_and_a_failed_one_throws_there(relay, queued):
    make, queue = queued
    call, x = make(relay), torch.ones(3)
    with pytest.raises(RuntimeError, match="the relay failed"):
        call(x, fail=True)
    call(x)
    with pytest.raises(ValueError, match="requires gain > 0"):
        call(x, -1)
    assert queue.waiting() == 0
    call(x, fail=True)
    queue.drain()
    assert count(queue, "failures") == 1


def test_an_operator_that_checks_indices_is_never_queued(relay, queued):
    make, queue = queued
    document = replace(relay.operator.document, data={**relay.operator.document.data, "check_indices": True})
    call = make(replace(relay, operator=replace(relay.operator, document=document)))
    assert [call(torch.ones(1)).item() for _ in range(2)] == [2, 2]
    assert queue.waiting() == 0


def test_the_binding_is_built_once_and_a_failure_leaves_the_python_one(
    built, manifests, tmp_path, monkeypatch
):
    manifests("named")
    load = {"project": built.root, "target": "host", "namespace": "native"}
    monkeypatch.setattr(torch_binding, "run_command", Mock(return_value=(1, "Python.h: No such file")))
    assert opreg.load("named", **load).binding == "native"
    monkeypatch.setattr(torch_binding, "FOLDER", tmp_path)  # other sources, so another entry in the cache
    with pytest.warns(RuntimeWarning, match=r"does not compile\n  Python.h: No such file\nso the slower"):
        named = opreg.load("named", **load)
    assert (named.binding, named(torch.ones(1)).item()) == ("python", 2)
    monkeypatch.setitem(os.environ, "OPREG_PYTHON_BINDING", "1")
    assert opreg.load("named", **load).binding == "python"
    assert torch_binding.run_command.call_count == 1
