from typing import Any


def distances(query: Any, codebook: Any) -> Any:
    subspaces, _, sub = codebook.shape
    slices = query.reshape(len(query), subspaces, 1, sub)
    return ((slices - codebook) ** 2).sum(axis=-1)
