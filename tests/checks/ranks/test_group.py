"""A group of one rank, which is a script that does as it is told and runs no operator."""

import sys
import textwrap

import pytest

from opreg.checks.ranks.group import Group
from opreg.plan import Harness
from opreg.runtime.errors import LaunchError
from opreg.runtime.manifest import Manifest

PRELUDE = """
import os, pathlib, pickle, socket, sys, time
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from opreg.checks.ranks.messages import Status

file = pathlib.Path(sys.argv[1])
file.with_name("rank0.log").touch()
job = pickle.loads(file.read_bytes())

def connect(number=0):
    launcher = Client(job.address, authkey=job.authkey)
    launcher.send(number)
    return launcher

def echo(launcher):
    request = ""
    while request != "leave":
        request, arguments = launcher.recv()
        launcher.send((Status.DONE, arguments))
"""


@pytest.fixture
def start(tmp_path):
    manifest = Manifest(None, "host", None, None, ".", None, "", {}, {}, Harness(), root=tmp_path)

    def start(script, seconds=100):
        argv = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
        return Group(manifest, 1, lambda job: [[*argv, job]], {}, lambda: None, seconds)

    return start


def test_a_large_message_travels_both_ways_and_no_file_is_left(start, tmp_path):
    group = start("echo(connect())")
    data = bytes(range(256)) * 2**15
    assert group.ask("run", [(data,)], 100) == [(data,)]
    group.close()
    assert not group.alive and not list(tmp_path.iterdir())


def test_callers_without_the_key_are_dropped_and_hold_up_nobody(start):
    group = start("""
        silent = socket.socket(socket.AF_UNIX)
        silent.connect(job.address)
        try:
            Client(job.address, authkey=b"another job's")
        except AuthenticationError:
            echo(connect())
    """)
    assert group.ask("run", [(7,)], 100) == [(7,)]
    group.close()


def test_a_rank_that_never_connects_is_named(start):
    with pytest.raises(LaunchError, match=r"rank 0 did not connect, and 0\.5 s have passed"):
        start("time.sleep(600)", 0.5)


def test_a_rank_too_many_is_named(start):
    with pytest.raises(LaunchError, match="started a rank 1 too many"):
        start("launcher = connect(1); time.sleep(600)")


@pytest.mark.parametrize(
    ("script", "size"),
    [
        pytest.param("launcher.recv()", 1, id="before its answer"),
        pytest.param("launcher.recv(); os.write(launcher.fileno(), bytes(2))", 1, id="within its answer"),
        pytest.param("pass", 2**24, id="within the request"),
    ],
)
def test_a_rank_that_stalls_is_named(start, script, size):
    group = start(f"launcher = connect(); {script}; time.sleep(600)")
    with pytest.raises(LaunchError, match="rank 0 stalled: no answer within 1 s"):
        group.ask("run", [(bytes(size),)], 1)
    assert not group.alive
