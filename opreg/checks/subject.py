"""The variant under check, as case generators see it."""

from __future__ import annotations

import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from opreg.hardware import Soc
from opreg.model import Operator, Variant
from opreg.plan import Facts
from opreg.runtime.manifest import Manifest


@dataclass(frozen=True)
class Subject:
    """One built variant, and the seed of this run."""

    manifest: Manifest
    variant: Variant
    seed: int = 0

    @property
    def operator(self) -> Operator:
        return self.manifest.operator

    @property
    def soc(self) -> Soc:
        return self.manifest.soc

    @property
    def facts(self) -> Facts:
        """Those that the core knows. The manifest has the backend's own too."""
        return cast(Facts, self.manifest.facts[self.variant.name])

    @property
    def options(self) -> Mapping[str, Any]:
        return self.manifest.harness.options

    def random(self) -> random.Random:
        """A new generator, which draws the same numbers for every variant of the operator."""
        return random.Random(f"{self.operator.name} {self.seed}")
