import pytest

from opreg.building import settings_file
from opreg.building.settings_file import read_kept_settings
from opreg.errors import UserError
from opreg.settings import read_settings_file


def test_an_unchanged_file_is_not_parsed_again(project, monkeypatch):
    project.write("opreg.yaml", "seed: 1\ndtype: [fp16, bf16]\ndebug: true")
    first = read_kept_settings(project.root, save=True)
    assert first == read_settings_file(project.root)
    monkeypatch.delattr(settings_file, "read_settings_file")
    assert read_kept_settings(project.root, save=True) == first


def test_an_edit_and_a_second_file_are_seen(project):
    for seed in (1, 2):
        project.write("opreg.yaml", f"seed: {seed}")
        assert read_kept_settings(project.root, save=True)[0][:2] == ("seed", seed)
    project.write("opreg.yml", "seed: 3")
    with pytest.raises(UserError, match="both"):
        read_kept_settings(project.root, save=True)


def test_a_dry_run_keeps_nothing(project):
    project.write("opreg.yaml", "seed: 1")
    read_kept_settings(project.root, save=False)
    assert not (project.root / "build").exists()
