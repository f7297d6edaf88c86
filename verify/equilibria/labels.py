"""Sets of labels as bit masks: uint64 while they fit, Python integers beyond."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Masks = NDArray[Any]


def singletons(count: int) -> Masks:
    """The masks of the sets {0}, {1}, ..., {count - 1}."""
    return np.array([1 << label for label in range(count)], np.uint64 if count <= 64 else object)


def unpack(masks: Masks, count: int) -> NDArray[np.bool_]:
    """One row of `count` flags for each mask."""
    if masks.dtype == object:
        size = (count + 7) // 8
        joined = b"".join(mask.to_bytes(size, "little") for mask in masks)
        octets = np.frombuffer(joined, np.uint8).reshape(-1, size)
    else:
        octets = masks.astype("<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=count, bitorder="little").view(bool)


def members(mask: int) -> Iterator[int]:
    """The labels in a mask, in increasing order."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def distinct(masks: Masks) -> Masks:
    """The masks sorted, once each. Several times quicker than `np.unique` on such data."""
    masks = np.sort(masks, axis=None)
    return np.concatenate([masks[:1], masks[1:][masks[1:] != masks[:-1]]])


def without(masks: Masks, known: Masks) -> Masks:
    """The masks that are not in the sorted, non-empty array `known`."""
    places = np.searchsorted(known, masks).clip(max=len(known) - 1)
    return np.asarray(masks[known[places] != masks])


class LabelIndex:
    """Finds, among many sets of labels, those that contain a given one."""

    def __init__(self, masks: Masks, count: int) -> None:
        by_label = np.packbits(unpack(masks, count).T, axis=1, bitorder="little")
        self._holders = [int.from_bytes(row.tobytes(), "little") for row in by_label]
        self._everyone = (1 << len(masks)) - 1

    def containing(self, mask: int) -> int:
        """The positions of the sets that contain `mask`, themselves as a mask."""
        found = self._everyone
        for label in members(mask):
            found &= self._holders[label]
            if not found:
                break
        return found
