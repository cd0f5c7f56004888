"""What a build prints and knows about an operator without planning it. Every build imports this."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any


def announce(notes: Sequence[Mapping[str, Any]]) -> None:
    """Print the build's first line, then the warnings and skips of its operators."""
    socs = list(dict.fromkeys(each["soc"] for each in notes if each["soc"])) or [notes[0]["default_soc"]]
    print(notes[0]["banner"].replace("{soc}", " and ".join(socs)), flush=True)
    for each in notes:
        for line in each["remarks"]:
            print(line, file=sys.stderr)
