"""Another value for a float attr, which shows a kernel that ignores the attr or narrows it to 16 bits."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

# Smaller ones come first, which keep a probability or a decay legal.
_FACTORS = (0.737, 1.263, 0.973, 1.027)
# Below this, as for an epsilon, a change by such a factor would not show in the result.
_SLIGHT, _NOTICEABLE = 0.01, 0.1
_IN_THE_DATA = 4.0  # in the place of an infinite bound
_FLOAT16_BITS = 11  # significant ones; bfloat16 has fewer


def needs_second_value(tried: Sequence[Any]) -> bool:
    """`tried` are the attr's distinct values: numbers, or tuples of them."""
    numbers = [number for each in tried for number in (each if isinstance(each, tuple) else [each])]
    finite = [number for number in numbers if math.isfinite(number)]
    narrow = all(math.ldexp(math.frexp(number)[0], _FLOAT16_BITS).is_integer() for number in finite)
    return bool(numbers) and (len(tried) == 1 or narrow)


def second_values(first: Any) -> Iterator[Any]:
    """Values to try in turn, until `require` admits one."""
    for lifted in (True, False):
        for factor in _FACTORS:
            if isinstance(first, tuple):
                yield tuple(_moved(number, factor, lifted) for number in first)
            else:
                yield _moved(first, factor, lifted)


def _moved(number: float, factor: float, lifted: bool) -> float:
    """It has one bit more than float16, so that its product with a 16-bit value is still exact in float32."""
    if not math.isfinite(number):
        number = math.copysign(_IN_THE_DATA, number)
    elif number == 0 or (lifted and abs(number) < _SLIGHT):
        number = math.copysign(_NOTICEABLE, number)
    fraction, exponent = math.frexp(number * factor)
    bits = _FLOAT16_BITS + 1
    return math.ldexp(int(math.ldexp(fraction, bits)) | 1, exponent - bits)
