"""Counters of the CPU, one for each bit of a pack, that are held as a plane for each binary digit.

Lines of bits are added by carry-save adders (Harley and Seal), so any vector unit serves and none
needs a popcount.
"""

import numpy as np

from gpuga.kernels.genotypes.transpose import LINE
from gpuga.kernels.team import Array, Pack, item, load, store

_CARRIES = 100 * LINE
"""The counters lie before this place in their array, and the adders' carries after it."""


def planes_size(lines: int) -> int:
    """Return the length of the int32 array in which up to so many lines are added at once."""
    return _CARRIES + LINE * (lines // 8 + 9)


def full_add(a: Pack, b: Pack, c: Pack) -> tuple[Pack, Pack]:
    """Return the carry and the sum of three bits."""
    odd = b ^ c
    return (b & c) | (odd & a), odd ^ a


def _line(source: Array, listing: Array, at: int, listed: bool) -> Pack:
    return load(source, item(listing, at) if listed else _CARRIES + LINE * at)


def _add_four(
    source: Array, listing: Array, at: int, listed: bool, ones: Pack, twos: Pack
) -> tuple[Pack, Pack, Pack]:
    first, second = _line(source, listing, at, listed), _line(source, listing, at + 1, listed)
    early, ones = full_add(ones, first, second)
    first, second = _line(source, listing, at + 2, listed), _line(source, listing, at + 3, listed)
    late, ones = full_add(ones, first, second)
    four, twos = full_add(twos, early, late)
    return four, ones, twos


def _add_eights(
    source: Array, listing: Array, start: int, stop: int, listed: bool, planes: Array, at: int
) -> int:
    """Add lines to the three planes at `at`; return the number of carries that this leaves.

    The lines are those that `listing` lists, or else the last call's carries.
    """
    ones, twos, fours = load(planes, at), load(planes, at + LINE), load(planes, at + 2 * LINE)
    carries = 0
    while start < stop:
        early, ones, twos = _add_four(source, listing, start, listed, ones, twos)
        late, ones, twos = _add_four(source, listing, start + 4, listed, ones, twos)
        eight, fours = full_add(fours, early, late)
        store(planes, _CARRIES + LINE * carries, eight)
        start, carries = start + 8, carries + 1
    store(planes, at, ones)
    store(planes, at + LINE, twos)
    store(planes, at + 2 * LINE, fours)
    return carries


def add_lines(
    lines: Array, listing: Array, start: int, stop: int, planes: Array, counter: int, most: int
) -> None:
    """Add whole eights of listed lines to the `counter`, which will not exceed `most`."""
    digit = 3
    carries = _add_eights(lines, listing, start, stop, True, planes, counter)
    while carries > 3:
        for spare in range(7):
            store(planes, _CARRIES + LINE * (carries + spare), np.int32(0))
        carries = _add_eights(planes, planes, 0, carries, False, planes, counter + LINE * digit)
        digit += 3
    for number in range(carries):
        carry, place = load(planes, _CARRIES + LINE * number), digit
        while most >> place:
            held = load(planes, counter + LINE * place)
            store(planes, counter + LINE * place, held ^ carry)
            carry, place = held & carry, place + 1


def clear(planes: Array, first: int, digits: int) -> None:
    """Set the counter at `first` to zero."""
    for digit in range(digits):
        store(planes, first + LINE * digit, np.int32(0))
