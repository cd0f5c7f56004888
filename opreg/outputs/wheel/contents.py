"""The files of an operator wheel: libraries, manifests, C headers and the Python binding."""

from __future__ import annotations

import importlib.metadata
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile

from opreg.errors import UserError
from opreg.outputs.wheel.identity import Identity
from opreg.outputs.wheel.stubs import stub
from opreg.outputs.wheel.vendoring import copied_packages, vendor
from opreg.plan import Harness, Unit
from opreg.planning import abi
from opreg.planning.render import render
from opreg.results import Row, warned
from opreg.runtime.manifest import Manifest

_TEMPLATES = Path(__file__).with_name("templates")
_FORMAT = 1


class Build(NamedTuple):
    """One operator for one SoC, with its checks' rows and the reason for each variant that it lacks."""

    manifest: Manifest
    rows: Sequence[Row]
    skipped: dict[str, str]
    compiler: str
    warnings: Sequence[str] = ()  # of planning


def package_files(identity: Identity, builds: Sequence[Build]) -> dict[str, bytes]:
    """By their paths inside the package."""
    version = importlib.metadata.version("opreg")
    prefix = f"{identity.package}._vendor"
    files = {"include/opreg/call.h": (abi.ABI_INCLUDE / "opreg/call.h").read_bytes()}
    operators: dict[str, dict[str, Any]] = {}
    for build in builds:
        operator, soc = build.manifest.operator, build.manifest.soc.name
        files |= _build_files(build.manifest, prefix)
        files[f"include/{operator.name}.h"] = _render("operator.h.j2", operator=operator)
        operators.setdefault(operator.name, {})[soc] = _describe(build)
    rules = [rule for build in builds if (rule := build.manifest.operator.shape_rule)]
    modules = [rule.partition(":")[0] for rule in rules]
    files |= {f"_vendor/{path}": content for path, content in vendor(modules).items()}
    redirected = sorted(copied_packages(modules)) if modules else []
    files["__init__.py"] = _render(
        "package.py.j2", version=version, redirected=redirected, namespace=identity.namespace
    )
    files["__init__.pyi"] = stub({build.manifest.operator.name: build.manifest for build in builds}).encode()
    files["py.typed"] = b""
    record = {"format": _FORMAT, "opreg": version, "operators": operators}
    files["manifest.json"] = (json.dumps(record, indent=1) + "\n").encode()
    return files


def _render(template: str, **context: Any) -> bytes:
    return render(Unit(template, _TEMPLATES / template, context), {}).encode()


def _folder(manifest: Manifest) -> str:
    return f"lib/{manifest.soc.name}"


def _describe(build: Build) -> dict[str, Any]:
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
        "manifest": f"{_folder(manifest)}/{manifest.operator.name}.json",
        "library": f"{_folder(manifest)}/lib{manifest.operator.name}.so",
        "target": manifest.target,
        "toolkit": manifest.release,
        "compiler": build.compiler,
        "variants": variants,
        "not_built": build.skipped,
        "waivers": manifest.operator.document.data.get("waive", []),
        "warnings": build.warnings,
    }


def _build_files(manifest: Manifest, prefix: str) -> dict[str, bytes]:
    """The library, those of its dependencies that no other machine has, and a manifest that points at them."""
    operator, folder, root = manifest.operator, _folder(manifest), manifest.root
    library, acl = root / str(manifest.library), root / manifest.acl
    files = {f"{folder}/lib{operator.name}.so": library.read_bytes()}
    private = [root, acl.parent] if manifest.target == "host" else [root]
    files |= {
        f"lib/{path.name}": path.read_bytes() for path in _private_libraries(library, manifest, private)
    }
    if manifest.target == "host":
        files[f"lib/{acl.name}"] = acl.read_bytes()
    shipped = replace(
        manifest,
        operator=replace(operator, shape_rule=operator.shape_rule and f"{prefix}.{operator.shape_rule}"),
        folder=folder,
        library=f"{folder}/lib{operator.name}.so",
        acl=f"lib/{acl.name}" if manifest.target == "host" else acl.name,
        environment={"LD_LIBRARY_PATH": "lib"},
        facts={name: {} for name in manifest.facts},
        harness=Harness(),
        baseline=None,
    )
    return files | {f"{folder}/{operator.name}.json": shipped.dumps().encode()}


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
