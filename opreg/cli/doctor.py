"""`opreg doctor`."""

from __future__ import annotations

import argparse
import platform
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

from opreg.errors import UserError
from opreg.hardware import DEFAULT_SOCS
from opreg.settings import Settings
from opreg.toolchain.cann import CannToolchain
from opreg.toolchain.discover import VARIABLES
from opreg.toolchain.doctor import findings
from opreg.toolchain.doctor.findings import Finding
from opreg.toolchain.doctor.probes import Prober
from opreg.toolchain.select import select_toolchain

REPORT = "doctor.md"


def run(options: argparse.Namespace, settings: Settings) -> int:
    lines: list[str] = []
    transcript: list[str] = []
    faults = 0
    for title, section in _sections(settings, transcript, probes=not options.no_probes):
        _say(lines, title)
        for finding in section:
            faults += finding.status == "fault"
            _say(lines, f"  {finding.status:6}{finding.subject}: {finding.text}")
            for line in finding.remedy.splitlines():
                _say(lines, f"{'':10}{line}")
        _say(lines, "")
    path = settings.root / settings.build_dir / REPORT
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_report(settings, lines, transcript), encoding="utf-8", errors="replace")
    verdict = f"{faults} fault{'s' * (faults > 1)} to mend" if faults else "ready to build"
    print(f"{verdict}; a report for a bug tracker is in {path}")
    return int(bool(faults))


def _say(lines: list[str], line: str) -> None:
    lines.append(line)
    print(line, flush=True)


def _sections(
    settings: Settings, transcript: list[str], *, probes: bool
) -> Iterator[tuple[str, Iterable[Finding]]]:
    yield "Search", findings.search(settings)
    try:
        toolchain = select_toolchain(settings)
        if not isinstance(toolchain, CannToolchain):
            toolchain.choose_soc()
    except UserError as error:
        yield "Target", [Finding.of("fault", f"target={settings.target}", error)]
        return
    tools = findings.host(settings, "fault" if toolchain.target == "host" else "note")
    yield "Target", [Finding("ok", toolchain.target, toolchain.reason), *tools]
    if not isinstance(toolchain, CannToolchain):
        return
    yield "Toolkit", findings.parts(toolchain, settings)
    yield "Device", findings.device(toolchain)
    if probes:
        # The questions are about the compiler, so they need neither a device nor a run mode.
        plain = CannToolchain(settings._replace(target="npu"), toolchain.toolkit, "")
        try:
            soc = toolchain.choose_soc()[0]
        except UserError:
            soc = None
        if not soc or soc.arch not in toolchain.toolkit.release.archs:
            soc = DEFAULT_SOCS[0]
        whose = (
            "the layout fixture's bisheng, which says nothing of CANN's"
            if plain.toolkit.fixture
            else "bisheng"
        )
        with tempfile.TemporaryDirectory(prefix="opreg-doctor-") as folder:
            prober = Prober(plain, soc, Path(folder), settings.environ)
            yield f"Probes of {whose}, for {soc.name}", prober.run()
            transcript += prober.transcript


def _report(settings: Settings, lines: list[str], transcript: list[str]) -> str:
    """It has only the variables that opreg reads, and ~ for the user's home."""
    machine = [
        f"opreg {version('opreg')}, SCons {version('scons')}, Python {platform.python_version()}",
        platform.platform(),
        shlex.join(["opreg", "doctor", *settings.arguments()]),
        *(f"{name}={settings.environ[name]}" for name in VARIABLES if name in settings.environ),
    ]
    blocks = {"Machine": machine, "Findings": lines, "Commands": transcript}
    text = "# opreg doctor\n"
    for title, block in blocks.items():
        if body := "\n".join(block).strip():
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
            text += f"\n## {title}\n\n{fence}\n{body}\n{fence}\n"
    home = settings.environ.get("HOME", "").rstrip("/")
    return re.sub(rf"{re.escape(home)}(?![\w.-])", "~", text) if home else text
