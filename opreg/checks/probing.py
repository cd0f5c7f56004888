"""Grow the standard cases of a kernel that does not state its tile: along each dimension, for each tiling key."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from opreg.checks.case import Case, Spec, resolve, spec_name
from opreg.checks.data import make_inputs
from opreg.checks.fitting import Fitter, size_keys
from opreg.checks.growth import ROUNDS, Fault, Growth, Places, places_of
from opreg.checks.subject import Subject
from opreg.checks.trial import make_call
from opreg.errors import UserError, error_text
from opreg.runtime.errors import LaunchError, UnavailableError
from opreg.runtime.launcher import AclLauncher, Launcher
from opreg.values.arrays import numpy_dtype

MAX_ELEMENTS = 2**24
_MAX_CROSSED_ELEMENTS = 2**22
_PAST_16_BITS, _MAX_LONG_ELEMENTS = 2**16 + 3, 2**20
_KEY_DRAWS = 500
_KEY_VOLUME = 2**22
_HANDY_ELEMENTS = 256


class Prober:
    """Runs the kernel without judging it. `starting` is told of each run, which may crash or hang."""

    def __init__(self, subject: Subject, launcher: Launcher, starting: Callable[[Case], None]) -> None:
        self.subject, self.launcher, self.starting = subject, launcher, starting
        self.specs: list[Spec] = []
        self.warnings: list[str] = []

    def grow(self, seeds: Sequence[Spec]) -> None:
        """Fill `specs` and `warnings`. The seeds are legal cases, and the first is the one to prefer."""
        for key, base in self._bases(seeds).items():
            self.specs += [] if key is None else [base]
            second_rounds = {}
            for name in (each for each in size_keys(self.subject.operator) if each in base):
                if second_round := self._grow_along(_Dimension(self, base, name, key)):
                    second_rounds[name] = second_round
            # What one loop leaves behind can harm only the next round of the other.
            for pair in itertools.combinations(second_rounds.items(), 2):
                crossed = {**base, **dict(pair)}
                if (case := self.legal(crossed)) and case.elements <= _MAX_CROSSED_ELEMENTS:
                    self.specs.append(crossed)
            # So many rounds would take an interpreter minutes.
            if isinstance(self.launcher, AclLauncher):
                self._lengthen(
                    base, [name for name, at in second_rounds.items() if ROUNDS * at < _PAST_16_BITS]
                )

    def legal(self, spec: Spec) -> Case | None:
        try:
            case = resolve(self.subject.operator, self.subject.soc, spec)
        except UserError:
            return None
        return case if case.reaches(self.subject.variant) else None

    def tiling_key(self, case: Case) -> int | None:
        if isinstance(self.launcher, AclLauncher):
            return self.launcher.tiling_key(make_call(case, self.subject.variant))
        return None

    def _lengthen(self, base: Spec, names: Sequence[str]) -> None:
        """Take each of these dimensions past what a 16-bit counter holds, with the others at 3 if they may be."""
        thin = {**base, **{name: 3 for name in size_keys(self.subject.operator) if name in base}}
        for name in names:
            for spec in ({**thin, name: _PAST_16_BITS}, {**base, name: _PAST_16_BITS}):
                if (case := self.legal(spec)) and case.elements <= _MAX_LONG_ELEMENTS:
                    self.specs.append(spec)
                    break

    def _grow_along(self, dimension: _Dimension) -> int | None:
        name, growth = dimension.name, Growth(dimension, self.subject.soc.cube_cores)
        try:
            growth.run(int(dimension.base[name]))
        except UserError as error:
            self.warnings.append(
                f"the cases do not grow along {name}, for lack of data\n  {error_text(error)}"
            )
        legal = (dimension.nearest(extent) for extent in growth.extents if extent > 0)
        self.specs += [dimension.spec(extent) for extent in legal if extent]
        if growth.limit:
            self.specs.append(dimension.spec(growth.limit + 1))  # another tiling key may take over there
        if growth.stopped_at:
            self.warnings.append(
                f"the cases stop growing at {spec_name(dimension.spec(growth.stopped_at))}, "
                f"before every core has run {ROUNDS} tiles along {name}\n"
                f"  a grown case has at most {MAX_ELEMENTS:,} elements; list a larger one under `cases`"
            )
        if fault := growth.overflow:
            self.warnings.append(
                f"the kernel does not tile {name}, and faults on case={spec_name(dimension.spec(fault.extent))}\n"
                f"  {fault}\n  state the largest {name} that it takes under `require`"
            )
        return growth.second_round

    def _bases(self, seeds: Sequence[Spec]) -> dict[int | None, Spec]:
        """A small case for each tiling key that was found."""
        first = self.legal(seeds[0])
        key = self.tiling_key(first) if first else None
        if key is None:
            return {None: seeds[0]}
        small = {name: seeds[0][name] for name in size_keys(self.subject.operator) if name in seeds[0]}
        # One for each choice of attrs and absent inputs.
        usual = list({spec_name({**seed, **small}): {**seed, **small} for seed in seeds}.values())
        found: dict[int, tuple[float, Spec]] = {}
        for spec in (*usual, *seeds, *_drawn(usual, list(small))):
            case = self.legal(spec)
            if case and 0 < case.elements <= MAX_ELEMENTS and (key := self.tiling_key(case)) is not None:
                distance = 0 if spec in usual else abs(math.log(case.elements / _HANDY_ELEMENTS))
                if key not in found or distance < found[key][0]:
                    found[key] = (distance, spec)
        return {key: spec for key, (_, spec) in found.items()}


def _drawn(specs: Sequence[Spec], names: list[str]) -> Iterator[Spec]:
    """The cases with extents of every size, aspect and alignment. They do not depend on `seed=`."""
    rng = random.Random(0)
    for each in itertools.islice(itertools.cycle(specs), _KEY_DRAWS):
        room, spec = float(_KEY_VOLUME), dict(each)
        for name in rng.sample(names, len(names)):
            extent = int(2 ** rng.uniform(0, math.log2(max(room, 1))))
            dropped = rng.choice((0, extent.bit_length() // 2, extent.bit_length() - 1))
            spec[name] = extent >> dropped << dropped
            room /= spec[name]
        yield spec


class _Dimension:
    """The cases that differ from `base` in the extent `name` alone, and keep its tiling key."""

    def __init__(self, prober: Prober, base: Spec, name: str, key: int | None) -> None:
        self.prober, self.base, self.name, self.key = prober, base, name, key
        self.subject = prober.subject
        self.fitter = Fitter(self.subject, self._refusal, self.subject.variant.profile.when, [name])
        self._nearest, self._watch = cache(self._fit), cache(self._run)

    def spec(self, extent: int) -> Spec:
        return {**self.base, self.name: extent}

    def nearest(self, extent: int) -> int | None:
        # Fitting only aligns, and a key may serve unaligned extents alone.
        return self._nearest(extent) or self._nearest(extent + 1)

    def elements(self, extent: int) -> int:
        case = self.prober.legal(self.spec(extent))
        return case.elements if case else 0

    def affordable(self, extent: int) -> bool:
        return self.elements(extent) <= MAX_ELEMENTS

    def watch(self, extent: int) -> Places:
        return self._watch(extent)

    def _fit(self, extent: int) -> int | None:
        fitted = self.fitter.fit(self.spec(extent))
        return fitted[self.name] if fitted and fitted == self.spec(fitted[self.name]) else None

    def _refusal(self, case: Case) -> str | None:
        if self.key is None:
            return self.prober.launcher.refusal(make_call(case, self.subject.variant))
        return None if self.prober.tiling_key(case) == self.key else "it has another tiling key"

    def _run(self, extent: int) -> Places:
        subject, launcher = self.subject, self.prober.launcher
        case = resolve(subject.operator, subject.soc, self.spec(extent))
        self.prober.starting(case)
        inputs = make_inputs(subject, case)
        outputs = {}
        for name in (tensor.name for tensor in subject.operator.outputs):
            blank = np.zeros(case.binding.shapes[name] or (), numpy_dtype(subject.variant.dtypes[name]))
            outputs[name] = blank if (given := inputs.get(name)) is None else given.copy()
        try:
            launcher.run(make_call(case, subject.variant, checked=False), inputs, outputs)
        except (LaunchError, UserError) as error:
            raise Fault(extent, places_of(launcher.loops() or {}), error_text(error)) from None
        if (loops := launcher.loops()) is None:
            raise UnavailableError("the launcher does not count loops")
        return places_of(loops)
