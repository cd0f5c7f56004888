"""The ranks as processes. The operator's Impl says its process id, and then does as `buffer_count` tells it."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

EXITS, SLEEPS = 2, 3
HOOK = """
    inline void Misbehave() const
    {
        if (AscendC::GetBlockIdx() == 0) {
            dprintf(1, "process %d\\n", getpid());
        }
        if (rank_ == 2 && pipeline_.slots == 2) {
            _exit(7);
        }
        while (rank_ == 2 && pipeline_.slots == 3) {
            sleep(1);
        }
    }

    __aicore__ inline void Run()
    {
        if ASCEND_IS_AIV {
            Misbehave();
"""
# Starts that many copies of its command, as mpirun does.
MPIRUN = """
    #!/bin/sh
    count=$2; shift 2
    for rank in $(seq 0 $((count - 1))); do OMPI_COMM_WORLD_RANK=$rank "$@" & done
    wait
"""


@pytest.fixture(scope="module")
def built(make_project):
    text = "backend: apace\nkind: all_gather_matmul\nranks: [4]\n"
    project = make_project({"registry/op.yaml": text})
    project.scons("build")
    stock = next(project.root.glob("build/**/stock/op_impl.h")).read_text()
    hooked = stock.replace("\n    __aicore__ inline void Run()\n    {\n        if ASCEND_IS_AIV {\n", HOOK)
    project.write("operators/op/mine.h", f"#include <stdio.h>\n#include <unistd.h>\n{hooked}")
    project.write("registry/op.yaml", f"{text}impl: mine.h\n")
    project.write("bin/mpirun", MPIRUN).chmod(0o755)
    project.scons("build")
    return project


def case(slots):
    return f"case=m:8,k:128,n:8,head_m_size:1,buffer_count:{slots}"


def start(project, *words):
    argv = [sys.executable, "-m", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(argv, cwd=project.root, env=project.environ, start_new_session=True, **pipes)


def logs(project):
    return set(project.root.glob("build/host/*/*/logs-*"))


def processes(folder):
    """By rank, once all four are in the kernel."""
    texts = [file.read_text() if (file := folder / f"rank{rank}.log").exists() else "" for rank in range(4)]
    found = [re.search(r"process (\d+)\n", text) for text in texts]
    return [int(match[1]) for match in found] if all(found) else None


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def stuck(project):
    """A run whose rank 2 sleeps while the others wait for it, and the ranks' process ids."""
    before = logs(project)
    run = start(project, "SCons", "-Q", case(SLEEPS))
    (folder,) = until(lambda: logs(project) - before)
    return run, until(lambda: processes(folder))


def test_a_rank_that_exits_is_named_and_the_logs_are_kept(built):
    output = built.scons(case(EXITS), fails=True).output
    assert "rank 2 died: it exited with status 7" in output
    folder = Path(re.search(r"their logs are in (.*)", output)[1])
    assert sorted(file.name for file in folder.iterdir()) == [
        "launcher.log",
        *(f"rank{n}.log" for n in range(4)),
    ]


def test_a_rank_that_stalls_is_named(built):
    output = built.scons(case(SLEEPS), "timeout=12", fails=True).output
    assert "waits for rank 2, which has not reached the barrier in 6 s" in output
    assert not any(map(running, processes(Path(re.search(r"their logs are in (.*)", output)[1]))))


def test_killing_a_rank_ends_the_run_long_before_its_timeout(built):
    run, ranks = stuck(built)
    assert len(set(ranks)) == 4
    os.kill(ranks[1], signal.SIGKILL)
    assert "rank 1 died: Killed" in run.communicate(timeout=60)[0] and run.returncode
    assert not any(map(running, ranks))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_rank_and_no_shared_memory(built, number):
    run, ranks = stuck(built)
    mapped = re.findall(r" rw-s .* (/.*)", Path(f"/proc/{ranks[0]}/maps").read_text())
    assert mapped == ["/memfd:opreg-ranks (deleted)"]
    os.killpg(run.pid, number)
    run.communicate(timeout=60)
    until(lambda: not any(map(running, ranks)))


def test_two_runs_share_a_machine(built):
    built._run(["opreg_plugins.apace", "data", "op", "files", case(1)], False, None)
    waiting, ranks = stuck(built)
    try:
        passing = [start(built, "opreg_plugins.apace", "run", "op", "files", case(1)) for _ in range(2)]
        assert ["evidence host-standin" in run.communicate(timeout=120)[0] for run in passing] == [True, True]
        assert all(map(running, ranks))
    finally:
        os.killpg(waiting.pid, signal.SIGINT)
        waiting.communicate(timeout=60)
    assert (
        "passed" in built._run(["opreg_plugins.apace", "verify", "op", "files", case(1)], False, None).output
    )


def test_a_launcher_starts_the_ranks(built):
    output = built.scons(case(1), "launcher=bin/mpirun").output
    assert len(set(re.findall(r"rank \d: process (\d+)", output))) == 4
    assert [row["status"] for row in built.results()] == ["passed"]


def test_a_launcher_that_fails_is_quoted(built):
    built.write("bin/torchrun", "#!/bin/sh\necho no such partition >&2\n").chmod(0o755)
    output = built.scons(case(1), "launcher=bin/torchrun", fails=True).output
    assert (
        "ranks 0, 1, 2, 3 did not connect, and the launcher has ended" in output
        and "no such partition" in output
    )


def test_a_rank_that_stalls_before_it_connects_has_three_quarters_of_the_timeout(built):
    built.write("slow/mpirun", "#!/bin/sh\nexec sleep 600\n").chmod(0o755)
    output = built.scons(case(1), "launcher=slow/mpirun", "timeout=8", fails=True).output
    assert "ranks 0, 1, 2, 3 did not connect, and 6 s have passed" in output
