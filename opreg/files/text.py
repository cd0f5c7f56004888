"""Reads a text file as editors really save it, and names the characters that look like others."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from opreg.errors import Location, Problem, UserError

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

# Of two readings that look equally sound, the earlier is taken. GB2312 is the everyday part of GBK and GB18030.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb2312", "cp1252", "gb18030", "utf_16_le", "utf_16_be"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LOOKALIKES = {
    **{chr(ord(plain) + 0xFEE0): plain for plain in map(chr, range(0x21, 0x7F))},
    **dict(zip("、。【】“”‘’−–—×\u3000\u00a0\u2003", ",.[]\"\"''---*   ", strict=True)),
    "…": "...",
    "\u200b": "",
    "\ufeff": "",
}
_LOOKALIKE = re.compile(f"[{''.join(_LOOKALIKES)}]")


class Text(NamedTuple):
    """A file's `content`, with LF line ends, and how the file was saved."""

    content: str
    encoding: str
    newline: str

    def encode(self) -> bytes:
        return self.content.replace("\n", self.newline).encode(self.encoding)


def read_text(root: Path, file: str, limit: int, too_large: str, *, allow_pipe: bool = False) -> Text:
    """Read a user's file of at most `limit` bytes. `too_large` is the remedy for a larger one. Raises UserError."""
    raw = _read_bytes(root / file, Location(file), limit, allow_pipe)
    if len(raw) > limit:
        raise UserError(
            f"the file is larger than the limit of {limit / 2**20:g} MiB", Location(file), too_large
        )
    if raw.startswith(_WORKBOOKS):
        raise UserError(
            "this is a workbook or an archive, not text", Location(file), 'save it as "CSV UTF-8"'
        )

    from charset_normalizer import from_bytes

    # No threshold: a table of numbers and brackets is text, however little it looks like prose.
    readings = from_bytes(
        raw, cp_isolation=_ENCODINGS, chunk_size=4096, threshold=float("inf"), preemptive_behaviour=False
    )
    reading = min(readings, key=_rank, default=None)
    if reading is None:
        shown = raw.decode(errors="replace")
        location = locate_offset(file, shown, shown.find("\ufffd"))
        message = "this is not text in UTF-8, UTF-16, UTF-32, GBK or Windows-1252"
        raise UserError(message, location, "save the file as UTF-8")
    saved = str(reading)
    content = saved.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in content:
        location = locate_offset(file, content, content.index("\0"))
        raise UserError("this is not text: it holds a NUL byte", location, "save the file as UTF-8 text")
    encoding = "utf_8_sig" if reading.bom and reading.encoding == "utf_8" else reading.encoding
    return Text(content, encoding, "\r\n" if "\r\n" in saved else "\n")


def _read_bytes(path: Path, location: Location, limit: int, allow_pipe: bool) -> bytes:
    """At most one byte more than `limit`."""
    try:
        if not allow_pipe and path.exists() and not path.is_file():
            raise UserError("this is not a regular file", location, "replace it with a text file")
        with path.open("rb") as stream:
            return stream.read(limit + 1)
    except OSError as error:
        remedy = "check that it exists and that you may read it"
        raise UserError(f"cannot read the file: {error.strerror}", location, remedy) from None


def _rank(reading: CharsetMatch) -> tuple[float, ...]:
    """The least is best. The library's own order suits prose: it takes a short UTF-8 table for GBK or UTF-16."""
    text = str(reading)
    return (
        "\n" not in text and "\r" not in text,  # 8-bit text taken for UTF-16 loses its line ends,
        "\0" in text,  # and UTF-16 taken for 8-bit text gains NULs
        reading.encoding != "utf_8",
        reading.chaos > 0,
        "gb2312" not in reading.could_be_from_charset,
        reading.chaos,
        _ENCODINGS.index(reading.encoding),
    )


def locate_offset(file: str, text: str, offset: int) -> Location:
    return Location(file, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def lookalike(text: str, start: Location) -> Problem | None:
    """The first character that an input method or a word processor put in place of an ASCII one."""
    found = _LOOKALIKE.search(text)
    if not found:
        return None
    name = unicodedata.name(found[0]).lower().replace("fullwidth", "full-width")
    plain = _LOOKALIKES[found[0]]
    remedy = {"": "delete it", " ": "type an ordinary space instead"}.get(plain, f"type {plain} instead")
    location = start._replace(column=start.column + found.start())
    return Problem(f'{name} "{found[0]}" (U+{ord(found[0]):04X}) is not ASCII', location, remedy)
