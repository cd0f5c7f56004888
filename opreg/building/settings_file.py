"""opreg.yaml as the last build read it. Importing a YAML parser would add a sixth to a build with nothing to do."""

from __future__ import annotations

from pathlib import Path

from opreg.errors import Location
from opreg.files import STATE
from opreg.files.kept import keep, kept
from opreg.settings import BUILD_DIR, FILES, Given, build_folder, read_settings_file

_MAX_BYTES = 1 << 16  # a longer file is parsed every time
_PARSER = Path(__file__).parents[1] / "files/strict_yaml.py"


def read_kept_settings(root: Path, *, save: bool, build_dir: str | None = None) -> list[Given]:
    """What `read_settings_file` gives. With `save`, a new reading is kept for the next build.

    `build_dir` is that of the command line or the environment, if one of them gives it.
    """
    source = _source(root)
    if source is None:
        return read_settings_file(root)
    likely = _likely_build_dir(source[1])
    try:
        folder = build_folder(root, (likely if build_dir is None else build_dir) or BUILD_DIR)
    except ValueError:
        return read_settings_file(root)
    place = root / folder / STATE / "settings"
    known, entries = kept(place) or (None, [])
    if source == known:
        return [(key, value, Location(*at)) for key, value, at in entries]
    given = read_settings_file(root)
    written = next((value for key, value, _ in given if key == "build_dir"), "")
    if save and (build_dir is not None or written == likely) and source == _source(root):
        keep(place, (source, [(key, value, tuple(at or ())) for key, value, at in given]))
    return given


def _likely_build_dir(content: bytes) -> str:
    """Where to look for the kept reading, which lies in the folder that the file names. A wrong guess costs a parse."""
    line = (b"\n" + content).partition(b"\nbuild_dir:")[2].partition(b"\n")[0]
    return line.partition(b" #")[0].strip().strip(b"'\"").decode(errors="replace")


def _source(root: Path) -> tuple[str, bytes, int] | None:
    """All that a reading depends on. None unless there is exactly one file, small and readable."""
    files = [root / name for name in FILES if (root / name).exists()]
    if len(files) != 1 or not files[0].is_file() or files[0].stat().st_size > _MAX_BYTES:
        return None
    try:
        return files[0].name, files[0].read_bytes(), _PARSER.stat().st_ctime_ns
    except OSError:
        return None
