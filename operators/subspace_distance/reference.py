from typing import Any

from opreg.backend import Expected


def distances(query: Any, codebook: Any) -> Expected:
    subspaces, _, sub = codebook.shape
    slices = query.reshape(len(query), subspaces, 1, sub)
    exact = ((slices - codebook) ** 2).sum(axis=-1)
    # The kernel adds |q|^2, -2 q.c and |c|^2, so its error goes with their sizes, however small their sum is.
    return Expected(exact, lambda: ((abs(slices) + abs(codebook)) ** 2).sum(axis=-1))
