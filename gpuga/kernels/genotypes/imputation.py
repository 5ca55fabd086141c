"""Fill missing calls by linear regression on correlated variants."""

from gpuga.kernels.elimination import eliminate
from gpuga.kernels.team import Array


def _call(variant: Array, word: int, bit: int) -> int:
    """Return an allele count, or -1 for a missing call."""
    one, two = (variant[0, word] >> bit) & 1, (variant[1, word] >> bit) & 1
    return ((one + 2 * two + 1) & 3) - 1


def _regress(covariance: Array, called: int, system: Array, slopes: Array) -> None:
    """Regress variant 0 on those of the others whose bits are set in `called`."""
    size = len(slopes)
    for row in range(size):
        for column in range(size):
            used = (called >> row) & (called >> column) & 1
            system[row, column] = covariance[row + 1, column + 1] if used else row == column
        system[row, size] = covariance[0, row + 1] * ((called >> row) & 1)
    eliminate(system, slopes)


def impute_calls(
    start: int,
    stop: int,
    planes: Array,
    variants: Array,
    means: Array,
    covariances: Array,
    modes: Array,
    imputed: Array,
    work: Array,
) -> None:
    """Write each rule's variant to `imputed` with no call missing.

    Row r of `variants` is the variant and then its proxies, padded with -1.
    """
    size = variants.shape[1] - 1
    system, usual, special = work[:size], work[size, :size], work[size + 1, :size]
    calls = work[size + 2, :size]
    for rule in range(start, stop):
        target, everyone = planes[variants[rule, 0]], 0
        for proxy in range(size):
            everyone |= (variants[rule, proxy + 1] >= 0) << proxy
        _regress(covariances[rule], everyone, system, usual)
        for word in range(planes.shape[2]):
            missing = target[0, word] & target[1, word]
            imputed[rule, 0, word] = target[0, word] ^ missing
            imputed[rule, 1, word] = target[1, word] ^ missing
            for bit in range(32):
                if not missing >> bit:
                    break
                if not (missing >> bit) & 1:
                    continue
                called = 0
                for proxy in range(size):
                    if (everyone >> proxy) & 1:
                        calls[proxy] = _call(planes[variants[rule, proxy + 1]], word, bit)
                        called |= (calls[proxy] >= 0) << proxy
                slopes = usual
                if called != everyone:
                    slopes = special
                    _regress(covariances[rule], called, system, slopes)
                expected = means[rule, 0]
                for proxy in range(size):
                    if (called >> proxy) & 1:
                        expected += slopes[proxy] * (calls[proxy] - means[rule, proxy + 1])
                genotype = (expected > 0.5) + (expected > 1.5) if called else modes[rule]
                if genotype:
                    imputed[rule, genotype - 1, word] |= 1 << bit
