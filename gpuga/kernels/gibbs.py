"""One Gibbs sweep over a block of variants, whose effects have a mixture of normal priors."""

import math

from gpuga.kernels.team import Array


def sweep_block(
    start: int,
    stop: int,
    grams: Array,
    scores: Array,
    scales: Array,
    prior: Array,
    draws: Array,
    state: Array,
    work: Array,
) -> None:
    """Draw each variant's class and effect in turn, in each of some fits.

    Args:
        start: the first fit.
        stop: the end of the fits.
        grams: [fit, variant, variant] cross products.
        scores: [fit, variant] products with the residuals, which are kept up to date.
        scales: [fit, variant] factors on the classes' variances. Zero leaves a variant out.
        prior: [fit, (chance, variance, noise), class].
        draws: [(uniform, normal), variant].
        state: [fit, row, variant]. The rows are the effect, its class, and the expectations given
            the other effects: of itself, of the normal prior's variance over the noise's that would
            shrink it as far, and of the share of its estimate that it keeps.
        work: room for three rows of the classes.
    """
    weights, shrinks, fits = work[0], work[1], work[2]
    for fit in range(start, stop):
        gram, own, noise = grams[fit], scores[fit], prior[fit, 2, 0]
        for at in range(len(own)):
            size, effect = gram[at, at], state[fit, 0, at]
            if scales[fit, at] <= 0:
                continue
            alone, best = own[at] + size * effect, 0.0
            for kind in range(len(weights)):
                ratio = prior[fit, 1, kind] * scales[fit, at] / noise
                shrinks[kind] = ratio / (1 + size * ratio)
                fits[kind] = alone * alone * shrinks[kind] / (2 * noise)
                best = max(best, fits[kind])
            total = mean = 0.0
            for kind in range(len(weights)):
                spread = math.sqrt(max(1 - size * shrinks[kind], 1e-30))
                weight = prior[fit, 0, kind] * spread * math.exp(fits[kind] - best)
                total += weight
                weights[kind] = total
                mean += weight * shrinks[kind]
            drawn = 0
            while drawn < len(weights) - 1 and weights[drawn] < draws[0, at] * total:
                drawn += 1
            state[fit, 0, at] = shrinks[drawn] * alone + draws[1, at] * math.sqrt(
                noise * shrinks[drawn]
            )
            state[fit, 1, at], state[fit, 2, at] = drawn, alone * mean / total
            state[fit, 3, at] = mean / max(total - size * mean, 1e-9 * total)
            state[fit, 4, at] = size * mean / total
            change, row = state[fit, 0, at] - effect, gram[at]
            for other in range(len(own)):
                own[other] -= change * row[other]
