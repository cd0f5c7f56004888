import pytest

from opreg.cli import main


@pytest.fixture
def opreg(project, monkeypatch, capsys):
    """Runs the command in this process, in an empty project, and returns what it printed."""
    monkeypatch.chdir(project.root)

    def run(*words, status=0):
        found = main(words)
        output = "".join(capsys.readouterr())
        assert found == status, output
        return output

    return run
