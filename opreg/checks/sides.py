"""The part of smoke that reads a hand-written kernel, for what only the device's compiler would refuse."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from opreg.hostmodel.arguments import parse_arguments
from opreg.hostmodel.driver import Driver
from opreg.hostmodel.sides import NO_CLANG
from opreg.model import Operator
from opreg.results import Finding


def check_units(operator: Operator, units: Sequence[Sequence[str]]) -> Finding:
    """Each unit is as `HostToolchain.sides_words` gives it. The finding has a `status` only if it is a failure."""
    breaches: dict[str, str | None] = {}  # each message, with the waiver that covers it
    read: list[str] = []
    unchecked: list[str] = []
    for clang, soc, *words in units:
        if not clang:
            return {"unchecked": [NO_CLANG]}
        command = parse_arguments(words)
        report = Driver(shlex.split(clang), soc, command).check_sides(command.sources[0])
        breaches |= {breach.message: breach.waiver_in(operator.waivers) for breach in report.breaches}
        read += report.read
        unchecked += filter(None, [report.unchecked])
    finding: Finding = {"modules": read}
    if unchecked:
        finding["unchecked"] = list(dict.fromkeys(unchecked))
    if waived := {message: waiver for message, waiver in breaches.items() if waiver}:
        finding["warnings"], finding["waived"] = list(waived), list(dict.fromkeys(waived.values()))
    if refused := [message for message, waiver in breaches.items() if not waiver]:
        finding["status"], finding["message"] = "failed", "\n".join(refused)
    return finding
