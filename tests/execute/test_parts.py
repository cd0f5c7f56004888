import pytest
from hypothesis import given, strategies as st

from opreg.execute.capacity import default_jobs
from opreg.execute.executor import Finished, explain_status
from opreg.execute.signatures import Roots
from opreg.execute.sources import gather_sources
from opreg.files.depfile import format_depfile, parse_depfile
from opreg.plan import Step

GIB = 1 << 30


def test_a_depfile_as_gcc_writes_it():
    text = "a.o: a.cpp my\\ dir/b.h \\\n c$$d.h e\\#f.h 中.h\n\nb.h:\n"
    assert parse_depfile(text) == ["a.cpp", "my dir/b.h", "c$d.h", "e#f.h", "中.h"]


@given(st.lists(st.text("ab/. #$中", min_size=1, max_size=6), unique=True, max_size=4))
def test_a_depfile_reads_back(paths):
    assert parse_depfile(format_depfile("a b.o", paths)) == paths


def test_roots_match_whole_names_and_the_longest_first():
    roots = Roots({"home": "/a/b", "tool": "/a/b/c"})
    text = "-I/a/b/c/inc /a/b/x /a/bc"
    assert roots.portable(text) == "-I{{tool}}/inc {{home}}/x /a/bc"
    assert roots.local(roots.portable(text)) == text


@pytest.mark.parametrize(
    ("files", "jobs"),
    [
        ({"memory.max": 8 * GIB}, 4),
        ({"memory.max": "max", "pod/memory.max": 6 * GIB, "pod/job/memory.max": "max"}, 3),
        ({"memory/pod/memory.limit_in_bytes": 4 * GIB}, 2),
        ({"memory.max": GIB}, 1),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "max 100000"}, 16),
    ],
)
def test_jobs_follow_the_cgroup(project, monkeypatch, files, jobs):
    monkeypatch.setattr("os.sysconf", {"SC_PAGE_SIZE": 4096, "SC_PHYS_PAGES": 64 * GIB // 4096}.get)
    project.write("proc/self/cgroup", "0::/pod/job\n4:memory:/pod\n")
    for name, value in files.items():
        project.write(f"sys/fs/cgroup/{name}", f"{value}\n")
    assert default_jobs(16, project.root) == jobs


@pytest.mark.parametrize(
    "finished",
    [
        Finished(-9, ""),
        Finished(137, ""),
        Finished(1, "g++: fatal error: Killed signal terminated program cc1plus"),
    ],
)
def test_a_killed_compiler_is_probably_out_of_memory(finished):
    assert "probably out of memory" in explain_status(finished)
    assert "memory" not in explain_status(Finished(1, "error: expected ';'"))


def test_a_worker_gets_what_a_unit_could_include(project):
    project.write("build/u.asc", '#include "k.asc"\n#include NAMED\n')
    project.write("op/k.asc", '#include "../common/c.inl"\n')
    for path in ("common/c.inl", "op/by_macro.h", "op/reference.py", "build/other.asc"):
        project.write(path, "")
    step = Step("", (), ("build/u.asc",), (), search=("build", "op", "/usr/include"))
    assert set(gather_sources(step, project.root)) == {
        "build/u.asc",
        "op/k.asc",
        "common/c.inl",
        "op/by_macro.h",
    }
