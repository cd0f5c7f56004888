import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from checks.bench import failures, run, statuses, write

from opreg.checks import supervisor
from opreg.checks.references import Expected
from opreg.runtime.errors import LaunchError

COPY = "formula: y = x\ndtypes: [float32]\ncases: [{n: 1}, {n: 2}, {n: 3}, {n: 4}]\n"
MATMUL = """
inputs: {a: {shape: [m, k]}, b: {shape: [k, n]}}
outputs: {c: {shape: [m, n]}}
dtypes: [float32]
cases: [{m: 64, n: 64, k: 512}]
"""


def at_length_two(action):
    return lambda x: action() if x.size == 2 else x


def fault():
    raise LaunchError("kernel.asc:7: an access outside x")


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (
            lambda: os.write(2, b"last words") and os.kill(os.getpid(), signal.SIGKILL),
            "printed:\n  last words",
        ),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "ended by SIGKILL: probably for lack of memory"),
        (lambda: os._exit(0), "exited with status 0 in the middle of the case"),
        (fault, "kernel.asc:7: an access outside x\nrepeat it"),
    ],
)
def test_a_crash_fails_its_own_case(action, expected):
    rows = run(COPY, at_length_two(action))
    assert [row["status"] for row in rows] == ["passed", "failed", "passed", "passed"]
    assert expected in rows[1]["message"]


def test_a_hang_fails_its_own_case_and_leaves_no_process(tmp_path):
    def hang():
        (tmp_path / "pid").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
        time.sleep(600)

    rows = run(COPY, at_length_two(hang), timeout=2)
    assert [row["status"] for row in rows] == ["passed", "failed", "passed", "passed"]
    assert "no result within 2 s" in rows[1]["message"]
    stat = Path("/proc", (tmp_path / "pid").read_text(), "stat")
    assert not stat.exists() or stat.read_text().split()[2] in "ZX"


def test_endless_printing_does_not_fill_the_disk():
    def kernel(x):
        os.write(1, b"x" * 2**25)
        while os.fstat(1).st_size:
            time.sleep(0.05)
        os.write(1, b"the end")

    [row] = run(COPY, kernel, case="n:1")
    assert "it printed:\n  the end\n" in row["message"]


def test_a_kernel_that_always_hangs_is_given_up():
    rows = run(COPY, lambda x: time.sleep(600), timeout=0.1)
    assert [row["status"] for row in rows] == ["failed", "failed", "skipped", "skipped"]


def test_a_check_that_cannot_run_is_skipped_and_claims_no_evidence():
    [row] = run(COPY, None, harness={"skip": "no device"})
    assert (row["status"], row["message"], row["evidence"]) == ("skipped", "no device", "none")


def test_an_operator_without_a_reference_never_passes():
    assert "4,096 of 4,096 were never written" in run(MATMUL, lambda a, b: None)[0]["message"]
    [row] = run(MATMUL, lambda a, b: a @ b)
    assert row["status"] == "skipped"
    assert "no reference" in row["message"]


def test_a_case_past_the_memory_limit_is_skipped_with_its_size():
    [row] = run(COPY, None, case=f"n:{2**31 + 8}")
    assert row["status"] == "skipped"
    assert "17,179,869,248 bytes" in row["message"]


def test_a_tensor_updated_in_place_starts_from_its_input():
    def kernel(x, z, out):
        out["x"] += z

    text = "inputs: {x: , z: }\noutputs: {x: }\nreference: numpy.add\ndtypes: [float32]"
    assert statuses(run(text, kernel)) == {"passed"}
    assert statuses(run(text, lambda x, z: None, check="smoke")) == {"failed"}


def test_arrays_of_a_multi_rank_operator_have_a_rank_axis(tmp_path):
    write(tmp_path, "ref.py", "def f(x):\n    return x.max(0) + 0 * x")
    text = "inputs: {x: {shape: [n]}}\noutputs: {y: }\nreference: ref.py:f\nranks: [2, 4]\ncases: [{n: 9}]"
    rows = run(text, lambda x: np.broadcast_to(x.max(0), x.shape), root=tmp_path)
    assert [(row["status"], row["metrics"]["y"]["elements"]) for row in rows] == [
        ("passed", 18),
        ("passed", 36),
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return a @ b.T", "ref.py:2:1: ref.py:f raised ValueError"),
        ("return a", "gave c the shape [64, 512]\n  the registry declares [64, 64]"),
        ("return a @ b, a", "returned 2 values\n  it must return c"),
        ("pass", "returned None"),
    ],
)
def test_a_faulty_reference_is_blamed_without_a_traceback(tmp_path, body, expected):
    write(tmp_path, "ref.py", f"def f(a, b):\n    {body}")
    [message] = failures(run(MATMUL + "reference: ref.py:f", None, root=tmp_path)).values()
    assert expected in message
    assert "Traceback" not in message


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("Expected(a @ b, lambda: 1e4 * abs(a) @ abs(b))", None),
        ("Expected(a @ b, lambda: abs(a) @ abs(b))", "are wrong"),
        ("Expected(a @ b, lambda: a.size_of_terms)", "ref.py:3"),
    ],
)
def test_a_files_reference_may_state_the_size_of_its_terms(tmp_path, result, expected):
    write(tmp_path, "ref.py", f"from opreg.backend import Expected\ndef f(a, b):\n    return {result}")
    [row] = run(MATMUL + "reference: ref.py:f", lambda a, b: a @ b + 0.1, root=tmp_path)
    assert expected in row["message"] if expected else row["status"] == "passed"


def product(inputs):
    a, b = inputs.values()
    return Expected({"c": a @ b}, lambda: {"c": abs(a) @ abs(b)})


def last_tile_short(a, b):
    c = a @ b
    c[48:, 32:] = a[48:, :256] @ b[:256, 32:]
    return c


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        (lambda a, b: a @ b, None),
        (lambda a, b: None, "the Matmul never ran"),
        (lambda a, b: 0 * (a @ b), "all zero: the Matmul never ran"),
        (lambda a, b: (a @ b).T, "a wrong stride or a transpose: see SetOrgShape"),
        (lambda a, b: a @ b.reshape(64, 512).T, "a wrong stride or shape: see SetOrgShape"),
        (lambda a, b: (a @ b).astype(np.float16), "the order of accumulation"),
        (last_tile_short, "only some tiles are wrong, all within [48:64, 32:64]"),
    ],
)
def test_a_wrong_product_gets_its_likely_cause(monkeypatch, kernel, cause):
    monkeypatch.setattr("checks.bench.product", product, raising=False)
    [row] = run(MATMUL, kernel, cube=True, harness={"reference": "checks.bench:product"})
    assert row["status"] == ("failed" if cause else "passed")
    assert not cause or cause in row["message"].split("likely cause:")[1]


def test_output_stays_with_its_case_when_the_parent_is_slow(monkeypatch):
    receive = supervisor._Child.receive

    def late(child, timeout):
        time.sleep(0.05)
        return receive(child, timeout)

    monkeypatch.setattr(supervisor._Child, "receive", late)
    rows = run(COPY, at_length_two(lambda: os.write(2, b"last words") and os._exit(1)))
    assert "printed:\n  last words" in rows[1]["message"]


@pytest.mark.parametrize("domain", [[1, 2], {"x": 1}, {"x": [1, 2, 3]}, {"x": ["a", "b"]}])
def test_a_backends_case_with_a_malformed_domain_says_how_to_write_it(monkeypatch, domain):
    cases = [{"n": 4, "with": {"domain": domain}}]
    monkeypatch.setattr("checks.bench.own", lambda subject, purpose: cases, raising=False)
    [row] = run("formula: y = x\ndtypes: [float32]", lambda x: x, harness={"cases": "checks.bench:own"})
    assert row["status"] == "failed"
    assert 'give each input its own ends: {"domain": {"x": [low, high]}}' in row["message"]


def test_a_variant_that_its_own_code_leaves_no_case_fails():
    [row] = run(COPY, None, refusal=lambda call: "no tiling fits")
    assert (row["status"], row["evidence"]) == ("failed", "none")
    assert row["message"].startswith("no tiling fits\n  add a case")
    [row] = run(COPY + "profiles: {long: {when: numel(x) > 9}}", None, "smoke")
    assert row["status"] == "failed"
    assert "no case reaches this variant" in row["message"]


def test_a_variant_that_a_filter_or_the_checker_leaves_no_case_is_skipped():
    assert statuses(run(COPY, None, case="n:2", refusal=lambda call: "no tiling fits")) == {"skipped"}
    assert statuses(run(COPY, None, refusal=lambda call: "too large" if call.checked else None)) == {
        "skipped"
    }


def test_a_failure_shows_only_what_its_own_case_printed(capsys):
    def tile(call):
        os.write(1, f"tiling {call.binding.shapes['x']}\n".encode())

    def kernel(x):
        os.write(1, f"running {x.size}\n".encode())
        return fault() if x.size in (1, 3) else x

    printed = {
        case: text.partition("it printed:")[2]
        for case, text in failures(run(COPY, kernel, refusal=tile)).items()
    }
    assert [text.split("\nrepeat")[0] for text in printed.values()] == ["\n  running 1", "\n  running 3"]
    assert "in case n:2:\n  running 2\n" in capsys.readouterr().out
