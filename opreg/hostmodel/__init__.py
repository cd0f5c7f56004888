"""The host model: the Ascend C and ACL interfaces in C++, and the driver that compiles programs against them."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parent
MODEL_INCLUDE = FOLDER / "include"


class DriverError(Exception):
    """A command line or a source that the driver cannot take. Its text is the whole message."""
