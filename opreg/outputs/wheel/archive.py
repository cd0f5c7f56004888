"""The wheel format: a zip file with its metadata and a record of its files."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import re
import sysconfig
import zipfile
from collections.abc import Mapping
from pathlib import Path

_NEEDED = ("numpy>=1.24", "ml_dtypes>=0.5")
_REQUIRES = (*_NEEDED, 'torch>=2.4; extra == "torch"')
# The libraries are loaded through ctypes, so they suit any Python on this platform.
_PLATFORM = sysconfig.get_platform().replace("-", "_").replace(".", "_")


def make_wheel(name: str, version: str, summary: str, files: Mapping[str, bytes]) -> tuple[str, bytes]:
    """The file's name and its content, which depends on nothing but the arguments."""
    tag = f"py3-none-{_PLATFORM}"
    info = f"{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", f"Summary: {summary}"]
    metadata += [
        "Requires-Python: >=3.10",
        "Provides-Extra: torch",
        *(f"Requires-Dist: {r}" for r in _REQUIRES),
    ]
    entries = dict(sorted(files.items()))
    entries |= {
        f"{info}/{n}": "\n".join([*lines, ""]).encode()
        for n, lines in (("METADATA", metadata), ("WHEEL", _about(tag)))
    }
    return f"{name}-{version}-{tag}.whl", _pack(entries, info, {})


def _about(tag: str) -> list[str]:
    """The lines of the file WHEEL."""
    return ["Wheel-Version: 1.0", "Generator: opreg", "Root-Is-Purelib: false", f"Tag: {tag}"]


def extend_wheel(wheel: Path, files: Mapping[str, bytes]) -> tuple[str, bytes]:
    """The name and the content of another tool's wheel, once it has the operators' files and their needs."""
    with zipfile.ZipFile(wheel) as archive:
        own = {each.filename: archive.read(each) for each in archive.infolist() if not each.is_dir()}
        modes = {each.filename: each.external_attr >> 16 for each in archive.infolist()}
    info = next(path.removesuffix("/WHEEL") for path in own if re.fullmatch(r"[^/]+\.dist-info/WHEEL", path))
    del own[f"{info}/RECORD"]
    *start, python, abi, _ = wheel.stem.split("-")
    tag = f"{python}-{abi}-{_PLATFORM}"
    own[f"{info}/WHEEL"] = "\n".join([*_about(tag), ""]).encode()
    fields, _, description = own[f"{info}/METADATA"].decode().partition("\n\n")
    lines = [fields.rstrip("\n"), *(f"Requires-Dist: {each}" for each in _NEEDED), "", description]
    own[f"{info}/METADATA"] = "\n".join(lines).encode()
    return f"{'-'.join(start)}-{tag}.whl", _pack({**files, **own}, info, modes)


def _pack(files: Mapping[str, bytes], info: str, modes: Mapping[str, int]) -> bytes:
    entries = dict(files)
    record = io.StringIO()
    rows = [(path, f"sha256={_digest(content)}", len(content)) for path, content in entries.items()]
    csv.writer(record, lineterminator="\n").writerows([*rows, (f"{info}/RECORD", "", "")])
    entries[f"{info}/RECORD"] = record.getvalue().encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in entries.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = modes.get(path, 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
