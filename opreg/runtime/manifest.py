"""manifest.json: all that a process needs to call and check a built operator, without its registry file."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..hardware import Soc
from ..model import Operator, Variant
from ..plan import Harness
from .resolved import operator_from_json, operator_to_json


@dataclass(frozen=True)
class Manifest:
    """A built operator. Its paths are relative to the project's root, which `load` is told."""

    operator: Operator
    target: str
    release: str | None
    soc: Soc
    folder: str
    library: str | None
    acl: str  # the library that exports ACL
    environment: Mapping[str, str]  # what a process needs in order to load it
    facts: Mapping[str, Mapping[str, Any]]  # for each variant that was built
    harness: Harness
    baseline: str | None = None  # the manifest of the operator that `baseline` names; None for a profile
    root: Path = Path()

    @property
    def variants(self) -> tuple[Variant, ...]:
        """The variants that were built."""
        return tuple(variant for variant in self.operator.variants if variant.name in self.facts)

    @cached_property
    def opened(self) -> dict[str, str]:
        """How this process spelt each library that it has loaded for this build, by path."""
        return {}

    def dumps(self) -> str:
        record = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "root"}
        record["operator"] = operator_to_json(self.operator)
        record |= {"soc": self.soc._asdict(), "harness": asdict(self.harness)}
        return json.dumps(record) + "\n"  # an indent would make it ten times slower

    @classmethod
    def load(cls, path: str | Path, root: Path) -> Manifest:
        """Raises UserError for a file with other fields, which another version of opreg has left."""
        try:
            manifest = cls.loads((root / path).read_text(encoding="utf-8"), root)
        except (KeyError, TypeError) as error:
            message = f"{path} was not written by this version of opreg"
            raise UserError(message, remedy="run scons build") from error
        if not manifest.operator.infers_shapes or not manifest.library or not manifest.variants:
            return manifest
        from .inference import Inference

        inference = Inference(manifest, manifest.variants[0])
        inferring = replace(manifest, operator=replace(manifest.operator, inference=inference))
        vars(inferring)["opened"] = manifest.opened  # both keep to one build of the library
        return inferring

    @classmethod
    def loads(cls, text: str, root: Path) -> Manifest:
        record = json.loads(text)
        operator = operator_from_json(record.pop("operator"))
        record |= {"soc": Soc(**record["soc"]), "harness": Harness(**record["harness"])}
        return cls(operator=operator, root=root, **record)
