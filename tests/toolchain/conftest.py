import pytest

from opreg.settings import Settings
from opreg.toolchain import discover, environment
from opreg.toolchain.fixture.layout import write_layout
from opreg.toolchain.toolkit import FIXTURE_MARK, host_machine
from opreg.toolchain.version import Version


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine with no toolkit, driver or device, whatever the real one has."""
    monkeypatch.setattr(discover, "SYSTEM_PREFIX", tmp_path / "system")
    monkeypatch.setattr(environment, "DRIVER_FOLDERS", (tmp_path / "system/driver/lib64",))
    monkeypatch.setattr(environment, "DEVICES", tmp_path / "dev")
    return Machine(tmp_path)


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.environ = {"HOME": str(folder / "home"), "PATH": "/usr/bin:/bin"}

    def install(self, name, prefix="system", arch=None):
        root = write_layout(self.folder / prefix, Version.parse(name), arch or host_machine())
        (root / FIXTURE_MARK).unlink()
        return root

    def settings(self, **values):
        values = {
            key: value if isinstance(value, bool | tuple) else str(value) for key, value in values.items()
        }
        return Settings(self.folder, self.environ, **values)
