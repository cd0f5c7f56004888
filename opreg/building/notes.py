"""What a build prints and knows about an operator without planning it. Every build imports this."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TypedDict


class Notes(TypedDict):
    """They are saved with the operator's stamp."""

    banner: str  # the build's first line, with {soc} for the chips
    soc: str  # empty if the filters leave the operator out
    default_soc: str
    offers: dict[str, list[str]]  # what each filter could name
    remarks: list[str]  # its warnings and skips
    skips: bool
    backward: str | None  # the operator that is built with it
    plugin_targets: bool  # a plugin adds targets to every build


def announce(notes: Sequence[Notes]) -> None:
    """Print the build's first line, then the warnings and skips of its operators."""
    socs = list(dict.fromkeys(each["soc"] for each in notes if each["soc"])) or [notes[0]["default_soc"]]
    print(notes[0]["banner"].replace("{soc}", " and ".join(socs)), flush=True)
    for each in notes:
        for line in each["remarks"]:
            print(line, file=sys.stderr)
