"""opreg.yaml as the last build read it. Importing a YAML parser would add a sixth to a build with nothing to do."""

from __future__ import annotations

from pathlib import Path

from opreg.errors import Location
from opreg.files import STATE
from opreg.files.kept import keep, kept
from opreg.settings import FILES, Given, read_settings_file

_KEPT = f"{STATE}/settings"
_MAX_BYTES = 1 << 16  # a longer file is parsed every time
_PARSER = Path(__file__).parents[1] / "files/strict_yaml.py"


def read_kept_settings(root: Path, *, save: bool) -> list[Given]:
    """What `read_settings_file` gives. With `save`, a new reading is kept for the next build."""
    source = _source(root)
    known, entries = kept(root / _KEPT) or (None, [])
    if source and source == known:
        return [(key, value, Location(*place)) for key, value, place in entries]
    given = read_settings_file(root)
    if save and source and source == _source(root):
        keep(root / _KEPT, (source, [(key, value, tuple(place or ())) for key, value, place in given]))
    return given


def _source(root: Path) -> tuple[str, bytes, int] | None:
    """All that a reading depends on. None unless there is exactly one file, small and readable."""
    files = [root / name for name in FILES if (root / name).exists()]
    if len(files) != 1 or not files[0].is_file() or files[0].stat().st_size > _MAX_BYTES:
        return None
    try:
        return files[0].name, files[0].read_bytes(), _PARSER.stat().st_ctime_ns
    except OSError:
        return None
