"""A JSON file, with its mistakes and its entries located."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from opreg.errors import Location, UserError
from opreg.files.text import locate_offset

_BETWEEN = re.compile(r"\s*[\[,]?\s*")


def json_entries(text: str, file: str) -> list[Any]:
    """The items of the file's list, or its one value. Raises UserError."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            [(twice, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise UserError(
                f'an object has the key "{twice}" twice', locate_string(text, file, twice), "keep one"
            )
        return found

    try:
        data = json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        remedy = "JSON has straight double quotes, no comments or ``` lines, and no comma after the last item"
        raise UserError(
            f"this is not JSON: {error.msg}", Location(file, error.lineno, error.colno), remedy
        ) from None
    except (RecursionError, ValueError):
        raise UserError(
            "it is nested too deeply, or holds too long a number",
            Location(file),
            "import a file that the tool wrote",
        ) from None
    return data if isinstance(data, list) else [data]


def entry_locations(text: str, file: str) -> Iterator[Location]:
    """Where each of `json_entries` starts. Take no more than there are."""
    decoder = json.JSONDecoder()
    line, line_start, start, end = 1, 0, 0, 0
    while gap := _BETWEEN.match(text, end):
        line += text.count("\n", start, gap.end())
        line_start = max(line_start, text.rfind("\n", start, gap.end()) + 1)
        start = gap.end()
        yield Location(file, line, start - line_start + 1)
        _, end = decoder.raw_decode(text, start)


def locate_string(text: str, file: str, word: str, after: str = "") -> Location:
    """Where a string first stands, after another."""
    start = max(0, text.find(json.dumps(after, ensure_ascii=False))) if after else 0
    index = max(start, text.find(json.dumps(word, ensure_ascii=False), start))
    return locate_offset(file, text, index)
