import hashlib
import os

import pytest
from toys import products, ran, toy_files

from opreg.execute.cache import Cache
from opreg.execute.record import Record


@pytest.fixture(scope="module")
def filled(make_project, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    project = make_project(toy_files("one"))
    project.scons(f"cache={cache}")
    return project, cache


def test_another_checkout_compiles_nothing_but_runs_its_own_checks(filled, make_project):
    first, cache = filled
    second = make_project(toy_files("one"))
    assert ran(second.scons(f"cache={cache}")) == ["smoke one_float32", "smoke one_int32"]
    assert products(second) == products(first)


def test_a_checkout_with_another_header_gets_its_own_object(filled, make_project):
    second = make_project({**toy_files("one"), "operators/one/only_int32.h": "int other;\n"})
    assert ran(second.scons("build", f"cache={filled[1]}")) == ["compile one_int32", "link one"]


def test_damaged_entries_are_built_again_and_replaced(filled, make_project):
    first, cache = filled
    for index, entry in enumerate(sorted(cache.rglob("*.zip"))):
        raw = entry.read_bytes()
        middle = len(raw) * 3 // 4
        entry.write_bytes(raw[:middle] if index % 2 else raw[:middle] + b"damage" + raw[middle + 6 :])
    for expected in (["compile one", "compile one_float32", "compile one_int32", "link one"], []):
        second = make_project(toy_files("one"))
        assert ran(second.scons("build", f"cache={cache}")) == expected
        assert products(second) == products(first)


def test_a_cache_that_cannot_be_written_is_only_a_warning(make_project):
    project = make_project({**toy_files("one"), "taken": "a file"})
    assert "warning: cannot write to the cache" in project.scons("build", "dtype=int32", "cache=taken").stderr


def test_trimming_keeps_the_recently_used_and_other_peoples_files(project):
    output = project.write("out", b"x" * 10_000)
    stranger = project.write("cache/aa/notes.zip", b"y" * 50_000)
    cache = Cache(project.root / "cache", 25_000)
    keys = [digit * 64 for digit in "123"]
    for age, key in enumerate(keys):
        cache.store(Record(key, [], key, [hashlib.sha256(output.read_bytes()).hexdigest()], 0.0), [output])
        os.utime(next(project.root.glob(f"cache/*/{key}/*")), (age, age))
    assert cache.fetch(keys[0], lambda record: True, [output])
    cache.trim()
    assert [bool(cache.fetch(key, lambda record: True, [output])) for key in keys] == [True, False, True]
    assert stranger.exists()


def test_no_changed_byte_of_an_entry_changes_what_it_restores(tmp_path):
    output = tmp_path / "tool"
    output.write_bytes(b"content")
    output.chmod(0o755)
    record = Record("a" * 64, ["x.h"], "b" * 64, [hashlib.sha256(b"content").hexdigest()], 1.0)
    cache = Cache(tmp_path / "cache", 1 << 20)
    cache.store(record, [output])
    (entry,) = tmp_path.rglob("*.zip")
    raw, hits = entry.read_bytes(), 0
    for at in range(len(raw)):
        entry.write_bytes(raw[:at] + bytes([raw[at] ^ 0x41]) + raw[at + 1 :])
        output.unlink(missing_ok=True)
        if found := cache.fetch(record.key, lambda _: True, [output]):
            assert (found, output.read_bytes(), output.stat().st_mode & 0o100) == (record, b"content", 0o100)
            hits += 1
    assert 0 < hits < len(raw) / 2
