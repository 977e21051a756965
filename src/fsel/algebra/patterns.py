"""Rows sorted by which values they lack."""

from collections.abc import Iterator

import numpy as np

from fsel.algebra.linalg import Index, Mask


def sort_patterns(absent: Mask) -> tuple[Index, Index]:
    """The order (n,) that puts like rows of (n, p) together, fewest missing values first, and where each run starts."""
    packed = np.packbits(absent, axis=1)
    order = np.lexsort((*packed.T, np.bitwise_count(packed).sum(1, dtype=np.uint16)))
    codes = np.ascontiguousarray(packed[order]).view(f"V{max(1, packed.shape[1])}").ravel()
    return order, np.flatnonzero(np.r_[len(order) > 0, codes[1:] != codes[:-1]])


def by_pattern(present: Mask) -> Iterator[tuple[Index, Index]]:
    """For each pattern among the rows of (n, p): its rows, and the columns that it has."""
    order, starts = sort_patterns(~present)
    return ((rows, np.flatnonzero(present[rows[0]])) for rows in np.split(order, starts)[1:])
