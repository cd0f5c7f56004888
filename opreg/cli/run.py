"""`opreg run`."""

from __future__ import annotations

import argparse
import os
import pickle
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opreg.errors import UserError, error_text, suggest
from opreg.settings import Settings

if TYPE_CHECKING:
    from opreg.runtime.manifest import Manifest


def run(options: argparse.Namespace, settings: Settings) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # this process forks
    from opreg.planning.project import Project
    from opreg.runtime.calling import check_names
    from opreg.runtime.npy import adapt, read_array
    from opreg.scons.child import build_operator
    from opreg.values.attrs import complete_attrs

    operator, _ = Project(settings).registry.read(options.name)
    if operator.lists:
        message = f"{operator.lists[0].name} of {operator.name} is a tensor list, and a file holds one array"
        raise UserError(
            message, remedy=f'call it in Python: opreg.load("{operator.name}") takes lists of arrays'
        )
    sources = _pairs("--in", options.inputs, [tensor.name for tensor in operator.inputs])
    check_names(operator, sources)
    targets = _targets(options.outputs, [tensor.name for tensor in operator.outputs])
    attrs = complete_attrs(operator, _pairs("--attr", options.attrs, [attr.name for attr in operator.attrs]))
    arrays = {name: read_array(Path(file).expanduser()) for name, file in sources.items()}
    manifest = build_operator(settings, options.name)
    job = (manifest, adapt(manifest, arrays, bool(settings.dtype)), attrs, targets, settings.timeout)
    if not manifest.environment:
        return _run_apart(*job)
    # The loader reads its path when a process starts, and the caller's may name another toolkit.
    environment = {**settings.environ, **manifest.environment}
    argv = [sys.executable, "-m", __name__]
    return subprocess.run(argv, input=pickle.dumps(job), env=environment, check=False).returncode


def _pairs(flag: str, words: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals and len(known) == 1 and flag != "--attr":
            name, value = known[0], word
        elif not equals:
            example = f"{known[0] if known else 'NAME'}={'VALUE' if flag == '--attr' else word}"
            raise UserError(f'{flag} {word} has no "="', remedy=f"write {flag} {example}")
        if name not in known:
            raise UserError(f'{flag} cannot name "{name}"', remedy=suggest(name, known))
        if name in pairs:
            raise UserError(f'{flag} names "{name}" twice', remedy="keep one")
        pairs[name] = value
    return pairs


def _targets(words: Sequence[str], known: Sequence[str]) -> dict[str, Path]:
    targets = {name: Path(file).expanduser() for name, file in _pairs("--out", words, known).items()}
    if not targets:
        raise UserError("no output is asked for", remedy=f"add --out {known[0]}={known[0]}.npy")
    if len({path.resolve() for path in targets.values()}) < len(targets):
        raise UserError("two outputs would go to one file", remedy="give each its own")
    for path in targets.values():
        place = path.resolve()
        if place.is_dir() or not place.parent.is_dir():
            cause = "it is a folder" if place.is_dir() else "its folder does not exist"
            raise UserError(f"{path} cannot be written: {cause}", remedy="name a file in an existing folder")
        if not os.access(place if place.exists() else place.parent, os.W_OK):
            raise UserError(f"{path} cannot be written: permission denied", remedy="name another file")
    return targets


def _run_apart(
    manifest: Manifest,
    arrays: Mapping[str, Any],
    attrs: Mapping[str, Any],
    targets: Mapping[str, Path],
    timeout: float,
) -> int:
    """In a child process, so that a kernel that crashes or hangs still ends in a message."""
    from opreg.checks.supervisor import Channel, supervise
    from opreg.results import Finding, Row, Status
    from opreg.runtime.calling import run_arrays
    from opreg.runtime.errors import LaunchError, UnavailableError
    from opreg.runtime.launcher import open_launcher
    from opreg.runtime.npy import write_array

    # A call that is refused counts as skipped.
    blank = Row(
        operator=manifest.operator.name, variant="", check="", case="", status="skipped", evidence="none"
    )

    def work(channel: Channel) -> None:
        try:
            launcher = open_launcher(manifest, channel.alive)
            channel.announce([blank])
            call, outputs = run_arrays(launcher, arrays, attrs)
            lines = [f"{call.variant.name} ran for {manifest.soc.name}, with evidence {launcher.evidence()}"]
            for warning in launcher.take_warnings():
                print(f"warning: {warning}", file=sys.stderr, flush=True)
            launcher.close()
            for name, path in targets.items():
                write_array(path, outputs[name], call.variant.dtypes[name])
                lines.append(
                    f"{name}: {call.variant.dtypes[name].name} {list(outputs[name].shape)} in {path}"
                )
            finding = Finding(status="passed", message="\n".join(lines))
        except (UserError, LaunchError, UnavailableError, OSError, MemoryError) as error:
            status: Status = "skipped" if isinstance(error, UserError) else "failed"
            finding = Finding(status=status, message=error_text(error) or "out of memory")
        channel.announce([blank])
        channel.finish(finding)

    [row] = supervise(work, blank, timeout)
    if row["status"] == "passed":
        print(row["message"])
        return 0
    refused = row["status"] == "skipped"
    print(
        f"opreg: {'' if refused else manifest.operator.name + ' failed: '}{row['message']}", file=sys.stderr
    )
    return 2 if refused else 1


if __name__ == "__main__":
    sys.exit(_run_apart(*pickle.load(sys.stdin.buffer)))
