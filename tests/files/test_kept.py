import random

from opreg.files.kept import keep, kept

VALUE = {"paths": ["a", "b"], "status": (1, 2, None), "code": bytes(range(64))}


def test_a_value_comes_back(tmp_path):
    assert kept(tmp_path / "new/file") is None
    keep(tmp_path / "new/file", VALUE)
    assert kept(tmp_path / "new/file") == VALUE


def test_any_changed_byte_or_cut_loses_the_value(tmp_path):
    file, rng = tmp_path / "file", random.Random(0)
    keep(file, VALUE)
    whole = file.read_bytes()
    for index, byte in enumerate(whole):
        for damaged in (
            whole[:index],
            whole[:index] + bytes([byte ^ rng.randrange(1, 256)]) + whole[index + 1 :],
        ):
            file.write_bytes(damaged)
            assert kept(file) is None
