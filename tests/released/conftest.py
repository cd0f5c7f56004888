"""What a user of release 674925d has. No file here is ever edited: when a test fails, mend the product.

The tests use only what that release's docs call public. They leave a later release free to add cases, warnings,
result keys, fields and settings, and to reword its messages.
"""

from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def released_project(make_project):
    """Makes a project from a folder beside this file."""

    def copy(name):
        folder = Path(__file__).with_name(name)
        paths = [path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        return make_project({path.relative_to(folder).as_posix(): path.read_bytes() for path in paths})

    return copy
