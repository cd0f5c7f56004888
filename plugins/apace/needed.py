"""`python -m opreg_plugins.apace.needed LIBRARY STAMP NAME...`: fails unless the library needs one of the names."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile


def needed(library: str) -> list[str]:
    with Path(library).open("rb") as stream:
        segments = ELFFile(stream).iter_segments("PT_DYNAMIC")
        return [tag.needed for segment in segments for tag in segment.iter_tags("DT_NEEDED")]


def main(library: str, stamp: str, *names: str) -> str | None:
    try:
        found = needed(library)
    except ELFError as error:
        return f"{library} is no ELF file: {error}"
    if not any(re.fullmatch(rf"(.*/)?lib({'|'.join(names)})\.so(\.[\d.]+)?", each) for each in found):
        return (
            f"{library} lacks lib{names[0]}.so in DT_NEEDED, so its first HCCL call would crash\n"
            f"  it needs only: {', '.join(found)}\n"
            f"  the link must end in -Wl,--no-as-needed -l{names[0]} -Wl,--as-needed, and find a shared library"
        )
    Path(stamp).write_text("\n".join(found) + "\n", encoding="utf-8")
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
