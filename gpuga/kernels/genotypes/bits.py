"""CPU kernels over bit planes. Each does rows `start` to `stop`, for `cpu.run_on_rows`."""

import numpy as np

from gpuga.kernels.team import Array, popcount

SUMMED = 4
"""The values of each person that `sum_cells` takes."""
_EVEN = np.uint64(0x5555555555555555)
_LOWEST, _GATHER = np.uint64(0x0101010101010101), np.uint64(0x0102040810204080)
_SQUEEZES = tuple(
    (np.uint64(shift), np.uint64(mask))
    for shift, mask in [
        (1, 0x3333333333333333),
        (2, 0x0F0F0F0F0F0F0F0F),
        (4, 0x00FF00FF00FF00FF),
        (8, 0x0000FFFF0000FFFF),
        (16, 0x00000000FFFFFFFF),
    ]
)


def _even_bits(word: np.uint64) -> np.uint32:
    word &= _EVEN
    for shift, mask in _SQUEEZES:
        word = (word | (word >> shift)) & mask
    return np.uint32(word)


def split_two_bit_calls(
    start: int, stop: int, octets: Array, offsets: Array, present: Array, planes: Array
) -> None:
    """Turn a .bed file's calls (00 two copies, 10 one, 11 none, 01 missing) into planes."""
    for variant in range(start, stop):
        calls = octets[offsets[variant] : offsets[variant] + 8 * len(present)].view(np.uint64)
        for word in range(len(present)):
            low, high = _even_bits(calls[word]), _even_bits(calls[word] >> np.uint64(1))
            planes[variant, 0, word] = (low ^ high) & present[word]
            planes[variant, 1, word] = ~high & present[word]


def _lowest_bits(octets: np.uint64) -> np.uint8:
    """Gather the lowest bit of each of eight bytes into one byte."""
    return np.uint8(((octets & _LOWEST) * _GATHER) >> np.uint64(56))


def split_byte_calls(start: int, stop: int, calls: Array, planes: Array) -> None:
    """Turn int8 calls (0, 1, 2 or negative) into planes, given as zeroed bytes."""
    whole = calls.shape[1] >> 3
    for variant in range(start, stop):
        eights = calls[variant, : 8 * whole].view(np.uint64)
        for at in range(whole):
            odd, two = _lowest_bits(eights[at]), _lowest_bits(eights[at] >> np.uint64(1))
            missing = _lowest_bits(eights[at] >> np.uint64(7))
            planes[variant, 0, at], planes[variant, 1, at] = odd | missing, two | missing
        for sample in range(8 * whole, calls.shape[1]):
            code = calls[variant, sample] if calls[variant, sample] >= 0 else 3
            planes[variant, 0, whole] |= (code & 1) << (sample & 7)
            planes[variant, 1, whole] |= (code >> 1) << (sample & 7)


def gather_samples(start: int, stop: int, planes: Array, sources: Array, selected: Array) -> None:
    """Fill each bit of `selected` from the person that `sources[word, bit]` names, or 0 for -1."""
    for variant in range(start, stop):
        for plane in range(planes.shape[1]):
            row = planes[variant, plane]
            for word in range(len(sources)):
                gathered = np.uint32(0)
                for bit in range(sources.shape[1]):
                    sample = sources[word, bit]
                    found = (row[np.uint32(max(sample, 0) >> 5)] >> (sample & 31)) & (sample >= 0)
                    gathered = np.uint32(gathered | found << bit)
                selected[variant, plane, word] = gathered


def count_weighted(start: int, stop: int, planes: Array, masks: Array, counts: Array) -> None:
    """Count missing calls, and one copy and two, in each group.

    `masks[group, digit]` is one binary digit of people's weights.
    """
    for variant in range(start, stop):
        for group in range(len(masks)):
            missing = ones = twos = 0
            for digit in range(masks.shape[1]):
                mask = masks[group, digit]
                for word in range(len(mask)):
                    one, two = planes[variant, 0, word], planes[variant, 1, word]
                    missing += popcount(one & two & mask[word]) << digit
                    ones += popcount(one & mask[word]) << digit
                    twos += popcount(two & mask[word]) << digit
            counts[variant, group, 0] = missing
            counts[variant, group, 1] = ones - missing
            counts[variant, group, 2] = twos - missing


def lowest_bit(word: np.uint64) -> int:
    """Return the place of a word's lowest set bit."""
    return popcount(~word & (word - np.uint64(1)))


def list_bits(people: Array, used: int, first: int, carriers: np.uint64, scale: int) -> int:
    """Append a word's scaled places. Writing four at a time, needed or not, spares branches."""
    end = used + popcount(carriers)
    while True:
        for step in range(4):
            people[np.uint64(used + step)] = scale * (first + lowest_bit(carriers))
            carriers &= carriers - np.uint64(1)
        used += 4
        if used >= end:
            return end


def sum_cells(
    start: int, stop: int, planes: Array, sets: Array, values: Array, sums: Array
) -> None:
    """Add [person, SUMMED] values, padded with zeros, to each set's [cell, SUMMED] sums."""
    for at in range(start, stop):
        own, members = sums[at], sets[at]
        for person in range(len(values)):
            word, bit, cell = np.uint64(person >> 6), person & 63, np.int64(0)
            for place in range(len(members)):
                member = np.uint64(members[place])
                one, two = np.int64(planes[member, 0, word]), np.int64(planes[member, 1, word])
                cell = 3 * cell + (one >> bit & 1) + 2 * (two >> bit & 1)
            for column in range(SUMMED):
                own[np.uint64(cell), column] += values[person, column]


def _having(variant: Array, copies: int, word: int) -> np.uint64:
    return variant[copies - 1, word] if copies else ~(variant[0, word] | variant[1, word])


def sum_cell_risks(
    start: int, stop: int, planes: Array, sets: Array, odds: Array, factors: Array, sums: Array
) -> None:
    """Sum risk, its variance and log(1 + odds) in a set's cells, whose odds `factors` scale.

    The odds are padded with zeros, as the planes are.
    """
    for own in range(start, stop):
        for cell in range(factors.shape[1]):
            # Of a pair, the first member and the last but one are the same.
            first, second, last = planes[sets[own, 0]], planes[sets[own, -2]], planes[sets[own, -1]]
            risks = variances = logs = 0.0
            product = 1.0
            for at in range(planes.shape[2]):
                word = _having(first, 3 * cell // factors.shape[1], at)
                word &= _having(second, cell // 3 % 3, at) & _having(last, cell % 3, at)
                while word:
                    scaled = odds[np.uint64(64 * at + lowest_bit(word))] * factors[own, cell]
                    word &= word - np.uint64(1)
                    well = 1 / (1 + scaled)
                    risks += scaled * well
                    variances += scaled * well * well
                    product *= 1 + scaled
                    if product > 1e200:
                        logs, product = logs + np.log(product), 1.0
            sums[0, own, cell], sums[1, own, cell] = risks, variances
            sums[2, own, cell] = logs + np.log(product)


def _product_sum(a: Array, b: Array) -> int:
    total = 0
    for word in range(a.shape[1]):
        mixed = (a[0, word] & b[1, word]) | (a[1, word] & b[0, word])
        total += popcount(a[0, word] & b[0, word]) + 2 * popcount(mixed)
        total += 4 * popcount(a[1, word] & b[1, word])
    return total


def multiply_pairs(
    start: int, stop: int, planes: Array, rows: Array, partners: Array, sums: Array
) -> None:
    """Sum the products of allele counts of each of `rows` with each of its partners."""
    for at in range(start, stop):
        for slot in range(partners.shape[1]):
            sums[at, slot] = _product_sum(planes[rows[at]], planes[partners[at, slot]])
