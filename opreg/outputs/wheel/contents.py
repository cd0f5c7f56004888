"""The files of an operator wheel: libraries, manifests, C headers and the bindings."""

from __future__ import annotations

import importlib.metadata
import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from opreg.errors import UserError, error_text
from opreg.model import Operator
from opreg.outputs.wheel.builds import Build
from opreg.outputs.wheel.identity import Identity
from opreg.outputs.wheel.stubs import stub
from opreg.outputs.wheel.vendoring import copied_packages, vendor
from opreg.plan import Harness, Unit
from opreg.planning import abi
from opreg.planning.render import render
from opreg.results import warned
from opreg.runtime.manifest import Manifest
from opreg.settings import Settings
from opreg.toolchain.torch_binding import native_binding

_TEMPLATES = Path(__file__).with_name("templates")
_FORMAT = 1
# The others name paths of the build, and no call needs them.
_CALLERS_FACTS = ("window_bytes",)


def package_files(settings: Settings, identity: Identity, builds: Sequence[Build]) -> dict[str, bytes]:
    """By their paths inside the wheel."""
    version = importlib.metadata.version("opreg")
    prefix = f"{identity.package}._vendor"
    files: dict[str, bytes] = {}
    for build in builds:
        files |= _build_files(build.manifest, prefix)
        files |= {f"include/{path}": text for path, text in header_files(build.manifest.operator).items()}
    rules = [rule for build in builds if (rule := build.manifest.operator.shape_rule)]
    modules = [rule.partition(":")[0] for rule in rules]
    files |= {f"_vendor/{path}": content for path, content in vendor(modules).items()}
    redirected = sorted(copied_packages(modules)) if modules else []
    files["__init__.py"] = _render(
        "package.py.j2", version=version, redirected=redirected, namespace=identity.namespace
    )
    files["__init__.pyi"] = stub({build.manifest.operator.name: build.manifest for build in builds}).encode()
    files["py.typed"] = b""
    native = _native_files(settings, builds[0].manifest.target)
    files |= native
    contents = record(builds, "lib")
    contents["torch_binding"] = list(native)
    for name, by_soc in contents["operators"].items():
        for soc, entry in by_soc.items():
            entry["manifest"] = f"lib/{soc}/{name}.json"
    files["manifest.json"] = (json.dumps(contents, indent=1) + "\n").encode()
    return {f"{identity.folder}/{path}": content for path, content in files.items()}


def _native_files(settings: Settings, target: str) -> dict[str, bytes]:
    """Without them, the wheel calls torch's tensors through Python."""
    try:
        return {f"lib/torch/{path.name}": path.read_bytes() for path in native_binding(settings, target)}
    except UserError as error:
        if settings.strict:
            raise
        print(
            f"opreg: warning: the wheel has only the Python binding, as {error_text(error)}", file=sys.stderr
        )
        return {}


def header_files(operator: Operator) -> dict[str, bytes]:
    """What a C caller includes."""
    return {
        "opreg/call.h": (abi.ABI_INCLUDE / "opreg/call.h").read_bytes(),
        f"{operator.name}.h": _render("operator.h.j2", operator=operator),
    }


def library_files(manifest: Manifest, folder: str) -> dict[str, bytes]:
    """The library, below its SoC in `folder`, and in `folder` those of its dependencies that no other machine has."""
    root = manifest.root
    library, acl = root / str(manifest.library), root / manifest.acl
    on_host = manifest.target == "host"
    needed = list(_private_libraries(library, manifest, [root, acl.parent] if on_host else [root]))
    if on_host:
        needed.append(acl)
    files = {f"{folder}/{path.name}": path.read_bytes() for path in needed}
    return files | {_library(manifest, folder): library.read_bytes()}


def record(builds: Sequence[Build], folder: str) -> dict[str, Any]:
    """What each operator was built with, and what evidence it has. Its libraries are below `folder`."""
    operators: dict[str, dict[str, Any]] = {}
    for build in builds:
        operators.setdefault(build.manifest.operator.name, {})[build.manifest.soc.name] = _describe(
            build, folder
        )
    return {"format": _FORMAT, "opreg": importlib.metadata.version("opreg"), "operators": operators}


def _render(template: str, **context: Any) -> bytes:
    return render(Unit(template, _TEMPLATES / template, context), {}).encode()


def _library(manifest: Manifest, folder: str) -> str:
    return f"{folder}/{manifest.soc.name}/lib{manifest.operator.name}.so"


def _describe(build: Build, folder: str) -> dict[str, Any]:
    manifest = build.manifest
    variants = {}
    for variant in manifest.variants:
        rows = [row for row in build.rows if row["variant"] == variant.name]
        variants[variant.name] = {
            "dtypes": {name: dtype.name for name, dtype in variant.dtypes.items()},
            "evidence": sorted({row["evidence"] for row in rows if row["status"] == "passed"}),
            "cases": dict(Counter(row["status"] for row in rows)),
            "skipped_because": sorted({row["message"] for row in rows if row["status"] == "skipped"}),
            "warnings": list(warned(rows)),
        }
    return {
        "library": _library(manifest, folder),
        "target": manifest.target,
        "toolkit": manifest.release,
        "compiler": build.compiler,
        "variants": variants,
        "not_built": build.skipped,
        "waivers": manifest.operator.document.data.get("waive", []),
        "warnings": build.warnings,
    }


def _build_files(manifest: Manifest, prefix: str) -> dict[str, bytes]:
    """The libraries, and a manifest that points at them."""
    operator, folder, acl = manifest.operator, f"lib/{manifest.soc.name}", Path(manifest.acl)
    shipped = replace(
        manifest,
        operator=replace(operator, shape_rule=operator.shape_rule and f"{prefix}.{operator.shape_rule}"),
        folder=folder,
        library=_library(manifest, "lib"),
        acl=f"lib/{acl.name}" if manifest.target == "host" else acl.name,
        environment={"LD_LIBRARY_PATH": "lib"},
        facts={
            name: {key: own[key] for key in _CALLERS_FACTS if key in own}
            for name, own in manifest.facts.items()
        },
        harness=Harness(),
        baseline=None,
    )
    return library_files(manifest, "lib") | {f"{folder}/{operator.name}.json": shipped.dumps().encode()}


def _private_libraries(library: Path, manifest: Manifest, private: Sequence[Path]) -> Iterator[Path]:
    pending = [library]
    seen: set[str] = set()
    while pending:
        current = pending.pop()
        with current.open("rb") as stream:
            segments = ELFFile(stream).iter_segments("PT_DYNAMIC")
            tags = [tag for segment in segments for tag in segment.iter_tags()]
        paths = [getattr(tag, "runpath", getattr(tag, "rpath", "")) for tag in tags]
        search = ":".join([*paths, manifest.environment.get("LD_LIBRARY_PATH", "")])
        folders = [
            manifest.root / each.replace("$ORIGIN", str(current.parent)) for each in search.split(":") if each
        ]
        for name in {tag.needed for tag in tags if hasattr(tag, "needed")} - seen:
            seen.add(name)
            if "/" in name:
                message = (
                    f"{manifest.operator.name} is linked to {name} by that path, which a wheel cannot keep"
                )
                raise UserError(message, remedy=f"link that library with -Wl,-soname,{Path(name).name}")
            found = next((folder / name for folder in folders if (folder / name).is_file()), None)
            if found and any(found.parent.resolve().is_relative_to(place.resolve()) for place in private):
                pending.append(found)
                yield found
