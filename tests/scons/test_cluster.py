"""A real Dask scheduler and workers, on loopback."""

import json
import os
import signal
import subprocess
import sys

import pytest
from toys import compiler, products, ran, toy_files

from opreg.settings import Settings

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(make_project):
    """Its address, and the project that holds the compiler which the build and the workers share."""
    tools = make_project()
    # On a worker, the first compile of one_int32 ends that worker.
    die = f"""[ -d registry ] || echo "$*" >> {tools.root}/remote
case "$*" in *one_int32.cpp*) [ -d registry ] || {{ rm {tools.root}/armed 2>/dev/null && kill -9 0; }};; esac"""
    setting = compiler(tools, before=die)
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "processes": False,
        "protocol": "tcp://",
    }
    with distributed.LocalCluster(n_workers=0, **options) as scheduler:
        argv = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            scheduler.scheduler_address,
            "--no-nanny",
        ]
        argv += [
            "--host",
            "127.0.0.1",
            "--dashboard-address",
            "127.0.0.1:0",
            "--no-dashboard",
            "--nthreads",
            "1",
        ]
        workers = [subprocess.Popen(argv, cwd=tools.root, start_new_session=True) for _ in range(2)]
        try:
            scheduler.wait_for_workers(2, timeout=120)
            yield f"executor={scheduler.scheduler_address}", setting, tools, workers
        finally:
            for worker in workers:
                if worker.poll() is None:
                    os.killpg(worker.pid, signal.SIGKILL)
                worker.wait()


def test_two_workers_give_the_local_bytes_and_one_may_be_lost(cluster, make_project):
    executor, setting, tools, workers = cluster
    local, remote = make_project(toy_files("one", "two")), make_project(toy_files("one", "two"))
    local.scons("build", setting)
    tools.write("armed", "")
    remote.scons("build", setting, executor)
    assert products(remote) == products(local)
    assert (tools.root / "remote").read_text().count("one_int32.cpp") == 2
    assert sorted(worker.poll() or 0 for worker in workers) == [-signal.SIGKILL, 0]
    remote.write("operators/one/only_int32.h", "int changed;\n")
    assert ran(remote.scons("build", setting, executor)) == ["compile one_int32", "link one"]


def test_a_compiler_error_comes_back_whole(cluster, make_project):
    project = make_project({**toy_files("one"), "operators/one/only_int32.h": "#error from afar\n"})
    run = project.scons("build", "dtype=int32", *cluster[:2], fails=True)
    assert "operators/one/only_int32.h:1:2: error: #error from afar" in run.stderr


def test_a_worker_with_another_compiler_is_refused(cluster, make_project):
    project = make_project(toy_files("one"))
    compiler(project)
    env = {"PATH": f"{project.root}/tools:{os.environ['PATH']}"}
    (project.root / "tools/cxx").rename(project.root / "tools/g++")
    assert json.loads(project.opreg("explain", "one", "--json", "cxx=g++", env=env).stdout)["steps"]
    run = project.scons("build", "dtype=int32", "cxx=g++", cluster[0], env=env, fails=True)
    assert "has other tools" in run.stderr


def test_an_ascend_c_unit_gives_the_local_bytes(cluster, make_project):
    files = {"registry/square.yaml": "backend: ascendc\nformula: y = x * x\ndtypes: float32"}
    local, remote = make_project(files), make_project(files)
    # The workers precompile the model's headers, which this build has nowhere to keep.
    cache = local.write("cache/opreg/headers", "").parent
    (cache / "steps").symlink_to(Settings(local.root, os.environ).user_cache / "steps")
    local.scons("build", "target=host", env={"XDG_CACHE_HOME": str(cache.parent)})
    assert "compile square_float32" in ran(remote.scons("build", "target=host", cluster[0]))
    assert products(remote) == products(local)


@pytest.mark.parametrize(
    ("scheme", "variables", "cause"),
    [
        ("tls", {}, "TLS expects"),
        ("tcp", {"DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True"}, "encryption required"),
    ],
)
def test_wrong_tls_settings_are_an_error_without_a_traceback(cluster, make_project, scheme, variables, cause):
    executor = cluster[0].replace("tcp://", f"{scheme}://")
    run = make_project(toy_files("one")).scons("build", executor, env=variables, fails=True)
    assert cause in run.stderr
    assert "check the DASK_DISTRIBUTED__COMM__TLS__" in run.stderr
