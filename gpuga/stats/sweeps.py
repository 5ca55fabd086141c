"""A Gibbs sweep over the whole genome, for several fits at once: by blocks, and literally.

Both versions take a [fit, (chance, variance, noise), class] prior and [(uniform, normal), variant]
draws. They update a [fit, row, variant] state, whose rows `kernels.gibbs.sweep_block` describes,
and return the [fit, sample] residuals.
"""

from collections.abc import Sequence

import numpy as np

from gpuga.hardware import thread_pool
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.gibbs import sweep_block
from gpuga.stats.genome import Genome
from gpuga.stats.weighing import Rows, Weighing

STATE_ROWS = 5
BLOCK, _ROOM = 256, 32


class BlockSweep:
    """Within a block the cross products stand in for the people, so a sweep is two products."""

    def __init__(self, genome: Genome, weighings: Sequence[Weighing], scales: Rows) -> None:
        self.genome, self.weighings = genome, weighings
        self.blocks = [slice(at, at + BLOCK) for at in range(0, len(genome), BLOCK)]
        self.scales = [np.ascontiguousarray(scales[:, block]) for block in self.blocks]
        # Room in steps keeps one fit's rounding from depending on the others' covariates.
        self.width = _ROOM * -(-max(each.basis.shape[1] for each in weighings) // _ROOM)
        with thread_pool() as pool:
            self.grams, self.along = zip(*pool.map(self._cross_products, self.blocks), strict=True)
        self.variances = np.array([each.deviations**2 for each in weighings])
        self.grouped = [(at, each) for at, each in enumerate(weighings) if each.correlation]
        self.residuals = np.vstack([each.outcome for each in weighings])

    def _cross_products(self, block: slice) -> tuple[Rows, Rows]:
        """Return a block's products with itself beyond the covariates, and with the covariates."""
        grams, shared = self.genome.cross_products(self.weighings, block)
        along = np.zeros((*grams.shape[:2], self.width), np.float32)
        for padded, own in zip(along, shared, strict=True):
            padded[:, : own.shape[1]] = own
        return grams, along

    def __call__(self, prior: Rows, draws: Rows, state: Rows) -> Rows:
        """Sweep once."""
        pairs = zip(self.weighings, self.residuals[:, None], strict=True)
        values = np.vstack([each.backward(own) for each, own in pairs])
        fitted = np.zeros_like(values)
        # The covariates are taken out of the residuals only at the end, so their part is tracked.
        by_covariates = np.zeros((len(values), self.width, 1), np.float32)
        for block, grams, along, scales in zip(
            self.blocks, self.grams, self.along, self.scales, strict=True
        ):
            scores = self.genome.transposed_times(values, block) + (along @ by_covariates)[:, :, 0]
            own = state[:, :, block].copy()
            arguments = grams, scores, scales, prior, draws[:, block].copy(), own
            run_on_rows(sweep_block, len(own), *arguments, work=(3, prior.shape[2]))
            changes = own[:, 0] - state[:, 0, block]
            state[:, :, block] = own
            by_covariates += along.mT @ changes[:, :, None]
            fitted += (step := self.genome.times(changes, block))
            weighed = self.variances * step
            for at, each in self.grouped:
                weighed[at] = each.deviations * each.whitened(each.deviations * step[[at]], 2)
            values -= weighed
        pairs = zip(self.weighings, fitted[:, None], strict=True)
        self.residuals = self.residuals - np.vstack([each.forward(own) for each, own in pairs])
        return self.residuals


class LiteralSweep:
    """The oracle of `backend=reference`: dense columns, one variant at a time."""

    def __init__(self, genome: Genome, weighings: Sequence[Weighing], scales: Rows) -> None:
        calls = genome.features.dosages(genome.rows).T.astype(np.float64)
        self.columns = np.stack([each.forward(calls) for each in weighings], axis=1)
        self.residuals = np.vstack([each.outcome for each in weighings]).astype(np.float64)
        self.scales = scales

    def __call__(self, prior: Rows, draws: Rows, state: Rows) -> Rows:
        """Sweep once."""
        chances, variances, noise = prior[:, 0], prior[:, 1], prior[:, 2, :1]
        for at, columns in enumerate(self.columns):
            self.residuals += state[:, 0, [at]] * columns
            size = (columns**2).sum(axis=1, keepdims=True)
            score = (columns * self.residuals).sum(axis=1, keepdims=True)
            before = variances * self.scales[:, [at]]
            after = before * noise / (noise + size * before)
            means = after * score / noise
            logs = np.log(chances) + (means * score / noise - np.log1p(size * before / noise)) / 2
            classes = np.exp(logs - logs.max(axis=1, keepdims=True))
            classes /= classes.sum(axis=1, keepdims=True)
            drawn = (classes.cumsum(axis=1)[:, :-1] < draws[0, at]).sum(axis=1)
            effects = (means + np.sqrt(after) * draws[1, at])[np.arange(len(drawn)), drawn]
            shrink = (classes * after / noise).sum(axis=1)
            kept = size[:, 0] * shrink
            expected = (classes * means).sum(axis=1), shrink / (1 - size[:, 0] * shrink), kept
            state[:, :, at] = np.c_[effects, drawn, *expected] * (self.scales[:, [at]] > 0)
            self.residuals -= state[:, 0, [at]] * columns
        return self.residuals
