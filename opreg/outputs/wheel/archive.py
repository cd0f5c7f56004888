"""The wheel format: a zip file with its metadata and a record of its files."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import sysconfig
import zipfile
from collections.abc import Mapping

_REQUIRES = ("numpy>=1.24", "ml_dtypes>=0.5", 'torch>=2.4; extra == "torch"')


def make_wheel(name: str, version: str, summary: str, files: Mapping[str, bytes]) -> tuple[str, bytes]:
    """The file's name and its content, which depends on nothing but the arguments."""
    # The libraries are loaded through ctypes, so they suit any Python on this platform.
    tag = f"py3-none-{sysconfig.get_platform().replace('-', '_').replace('.', '_')}"
    info = f"{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", f"Summary: {summary}"]
    metadata += [
        "Requires-Python: >=3.10",
        "Provides-Extra: torch",
        *(f"Requires-Dist: {r}" for r in _REQUIRES),
    ]
    about = ["Wheel-Version: 1.0", "Generator: opreg", "Root-Is-Purelib: false", f"Tag: {tag}"]
    entries = dict(sorted(files.items()))
    entries |= {
        f"{info}/{n}": "\n".join([*lines, ""]).encode()
        for n, lines in (("METADATA", metadata), ("WHEEL", about))
    }
    record = io.StringIO()
    rows = [(path, f"sha256={_digest(content)}", len(content)) for path, content in entries.items()]
    csv.writer(record, lineterminator="\n").writerows([*rows, (f"{info}/RECORD", "", "")])
    entries[f"{info}/RECORD"] = record.getvalue().encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in entries.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return f"{name}-{version}-{tag}.whl", packed.getvalue()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
