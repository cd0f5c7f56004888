"""Steps that share one process behave as if each had its own."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from opreg.execute.executor import Finished, LocalExecutor, explain_status
from opreg.plan import Step

SCRIPT = """\
import os, subprocess, sys
from opreg.hostmodel.serving import serve

def main(words):
    print("version 1", end=" ", flush=True)
    return subprocess.call(["sh", "-c", *words])

serve(main) if sys.argv[1:] == ["--serve"] else sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def executor():
    executor = LocalExecutor(os.environ)
    yield executor
    executor.close()


@pytest.fixture
def run(tmp_path, executor):
    (tmp_path / "script.py").write_text(SCRIPT)

    def run(*words, on=executor, **environment):
        argv = (sys.executable, "script.py", *words)
        return on.run(Step("", argv, ("script.py",), (), environment=environment, resident=2), tmp_path)

    return run


def process(run):
    return int(run("echo $PPID").log.split()[-1])


def test_each_step_has_its_own_status_and_log(run):
    first = process(run)
    assert run("echo out; echo err >&2; cat; exit 3") == Finished(3, "version 1 out\nerr\n")
    assert run('printf %s "$0"', 'a\n"中" $b') == Finished(0, 'version 1 a\n"中" $b')
    assert run("echo $OWN", OWN="set") == Finished(0, "version 1 set\n")
    assert run("echo $OWN") == Finished(0, "version 1 \n")
    assert process(run) == first


def test_steps_run_side_by_side(run, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor(2) as pool:
        logs = [
            each.log for each in pool.map(run, ["timeout 60 cat pipe", "timeout 60 sh -c 'echo a > pipe'"])
        ]
    assert logs == ["version 1 a\n", "version 1 "]


def test_a_killed_process_fails_only_its_own_step(run):
    killed = run("echo so far; kill -9 $PPID")
    assert (killed.log, explain_status(killed)[:6]) == ("version 1 so far\n", "killed")
    idle = process(run)
    os.kill(idle, signal.SIGKILL)
    os.waitid(os.P_PID, idle, os.WEXITED | os.WNOWAIT)
    assert run("true") == Finished(0, "version 1 ")


def test_a_changed_script_is_loaded_again(run, tmp_path):
    process(run)
    (tmp_path / "script.py").write_text(SCRIPT.replace("version 1", "version 2"))
    assert run("true").log == "version 2 "
    (tmp_path / "script.py").write_text("raise SystemExit('broken')")
    assert run("true") == Finished(1, "broken\n")


def test_closing_ends_the_process(run, executor):
    folder = Path(f"/proc/{process(run)}")
    assert folder.exists()
    executor.close()
    assert not folder.exists()


def test_a_launcher_gets_the_whole_command(run):
    launched = run("true", on=LocalExecutor(os.environ, ["echo"]))
    assert launched.log == f"{sys.executable} script.py true\n"
