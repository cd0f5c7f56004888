"""Reads a text file as editors really save it, and names the characters that look like others."""

from __future__ import annotations

import codecs
import contextlib
import re
import unicodedata
from pathlib import Path

from opreg.errors import Location, Problem, UserError

# UTF-32's marks start with UTF-16's, so they come first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UNMARKED = ("utf-8", "gb18030")
_LOOKALIKES = {
    **{chr(ord(plain) + 0xFEE0): plain for plain in map(chr, range(0x21, 0x7F))},
    **dict(zip("、。【】“”‘’−–—×\u3000\u00a0\u2003", ",.[]\"\"''---*   ", strict=True)),
    "…": "...",
    "\u200b": "",
    "\ufeff": "",
}
_LOOKALIKE = re.compile(f"[{''.join(_LOOKALIKES)}]")


def read_text(root: Path, file: str, limit: int) -> str:
    """The file's text with LF line ends, from UTF-8, UTF-16, UTF-32 or GBK. Raises UserError."""
    path = root / file
    try:
        if path.exists() and not path.is_file():
            raise UserError("this is not a regular file", Location(file), "replace it with a text file")
        with path.open("rb") as stream:
            raw = stream.read(limit + 1)
    except OSError as error:
        remedy = "check that it exists and that you may read it"
        raise UserError(f"cannot read the file: {error.strerror}", Location(file), remedy) from None
    if len(raw) > limit:
        remedy = "a long list of cases belongs in a CSV file: `cases: cases.csv`"
        raise UserError(f"the file is larger than the limit of {limit:,} bytes", Location(file), remedy)
    return raw.decode(encoding_of(raw, file)).replace("\r\n", "\n").replace("\r", "\n")


def locate_offset(file: str, text: str, offset: int) -> Location:
    return Location(file, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def decode_table(raw: bytes) -> str:
    """Never fails: a spreadsheet may save in its Western code page, and a stray byte spoils only its own cell."""
    if marked := _marked_encoding(raw):
        return raw.decode(marked[0], errors="replace")
    for encoding in _UNMARKED:
        with contextlib.suppress(UnicodeDecodeError):
            return raw.decode(encoding)
    return raw.decode("cp1252", errors="replace")


def _marked_encoding(raw: bytes) -> list[str]:
    """The one that the first bytes tell, if they do."""
    if b"\0" in raw[:2] and not raw.startswith(codecs.BOM_UTF32_BE):
        return ["utf-16-be" if raw[0] == 0 else "utf-16-le"]
    return [name for mark, name in _MARKS if raw.startswith(mark)][:1]


def encoding_of(raw: bytes, file: str) -> str:
    """Raises UserError if it is none that opreg reads."""
    starts = []
    for encoding in _marked_encoding(raw) or _UNMARKED:
        try:
            raw.decode(encoding)
        except UnicodeDecodeError as error:
            starts.append(error.start)
        else:
            return encoding
    before = raw[: starts[0]]
    location = Location(file, before.count(b"\n") + 1, len(before) - before.rfind(b"\n"))
    raise UserError("the text is not valid UTF-8, UTF-16 or GBK", location, "save the file as UTF-8")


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
