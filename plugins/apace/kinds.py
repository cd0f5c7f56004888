"""The fusions, as data. Shapes and sizes are registry expressions, for one rank."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

MAX_RANKS = 32
WINDOW_MIB = 200  # HCCL's own default
# As in include/opreg_apace/tiling.h.
WINDOW_PREFIX = 4096

_EVEN = "the scales of a row come in pairs, one per 64 elements, and apace takes an even number of pairs"
_WHOLE_K = {"k % 32 == 0": "a scale covers 32 elements of K", "ceil_div(k, 64) % 2 == 0": _EVEN}


def in_bytes(elements: str, fp4: bool) -> str:
    """Of so many elements of a or b."""
    return f"{elements} // 2" if fp4 else elements


class Kind(NamedTuple):
    """`rows` go from one rank to each other, and `k` is the length of one product. `rules` have their reasons."""

    definition: str
    a_rows: str
    c_rows: str
    rows: str
    k: str
    scales: str  # in a row of a
    b_scales: str
    rules: Mapping[str, str]
    tolerance: Mapping[str, float]  # upstream's or a tighter one, for data in [1, 8)
    splits_k: bool = False
    splits_n: bool = False
    compute_first: bool = False

    @property
    def n(self) -> str:
        """The columns of one product, and of c."""
        return "n // ranks" if self.splits_n else "n"

    @property
    def reduces(self) -> bool:
        """Whether the rows that travel are partial sums."""
        return self.compute_first and not self.splits_n

    def row_bytes(self, fp4: bool) -> str:
        """Of a row that travels: operands, or bfloat16 products."""
        if not self.compute_first:
            return in_bytes(self.k, fp4)
        return f"2 * ({self.n})" if self.splits_n else "2 * n"

    def scale_bytes(self, scaled: bool) -> str:
        return self.scales if scaled and not self.compute_first else "0"


KINDS = {
    "all_to_all_matmul": Kind(
        "Rank r joins row block r of every rank's a along K, and gets c = joined @ b.T.",
        a_rows="ranks * m",
        c_rows="m",
        rows="m",
        k="k // ranks",
        scales="k // ranks // 32",
        b_scales="k // 32",
        rules={
            "k % ranks == 0": "each rank holds an equal slice of K",
            "k // ranks % 64 == 0": "a rank's slice of K must end with a whole pair of scales",
            "k // ranks // 64 % 2 == 0": _EVEN,
        },
        tolerance={"rtol": 1e-2, "atol": 1e-2},
        splits_k=True,
    ),
    "all_gather_matmul": Kind(
        "Every rank stacks all ranks' a in their order, and gets c = stacked @ b.T.",
        a_rows="m",
        c_rows="ranks * m",
        rows="m",
        k="k",
        scales="2 * ceil_div(k, 64)",
        b_scales="2 * ceil_div(k, 64)",
        rules=_WHOLE_K,
        tolerance={"ulp": 1},
    ),
    "matmul_reduce_scatter": Kind(
        "Every rank computes a @ b.T, and rank r gets row block r of the sum over all ranks.",
        a_rows="m",
        c_rows="m // ranks",
        rows="m // ranks",
        k="k",
        scales="2 * ceil_div(k, 64)",
        b_scales="2 * ceil_div(k, 64)",
        rules={"m % ranks == 0": "each rank gets an equal block of rows", **_WHOLE_K},
        tolerance={"ulp": 1},
        compute_first=True,
    ),
    "matmul_all_to_all": Kind(
        "Every rank computes a @ b.T, and rank r stacks column block r of each, in the ranks' order.",
        a_rows="m",
        c_rows="ranks * m",
        rows="m",
        k="k",
        scales="2 * ceil_div(k, 64)",
        b_scales="2 * ceil_div(k, 64)",
        rules={"n % ranks == 0": "each rank gets an equal block of columns", **_WHOLE_K},
        tolerance={"ulp": 1},
        splits_n=True,
        compute_first=True,
    ),
}
