"""Directed mutation on one training set: its variants laid out for the kernel, and the launches."""

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Indices, blocks
from gpuga.genotypes import Resident
from gpuga.ifga.operators import Sets
from gpuga.kernels.parity import (
    BLOCK,
    RUN,
    SETS_IN_JOB,
    Additions,
    Panel,
    best_additions,
    scratch_words,
)
from gpuga.kernels.team import PADDING, Array
from gpuga.stats.split import Split

Strengths = NDArray[np.float32]
"""Squared covariances with flipped labels, in units that a training set keeps throughout."""

_PEOPLE_IN_RUN = 32 * RUN
_HEAVIEST = 255


def _runs(split: Split) -> tuple[Indices, Indices]:
    """Return [run, place] people, or -1, and each run's weight. The two labels weigh the same."""
    runs, weights = [], []
    for label in 0, 1:
        members = np.flatnonzero(split.inside & (split.labels == label))
        members = members[np.argsort(split.weights[members], kind="stable")]
        parts = np.array_split(members, -(-len(members) // _PEOPLE_IN_RUN))
        runs += [np.r_[each, np.full(_PEOPLE_IN_RUN - len(each), -1)] for each in parts]
        total = split.weights[members].sum()
        weights += [split.weights[each].mean() / total for each in parts]
    return np.array(runs), np.ceil(_HEAVIEST * np.array(weights) / max(weights)).astype(np.int32)


def _packed(flags: Array, words: int) -> Array:
    octets = np.zeros((*flags.shape[:-1], 4 * words), np.uint8)
    octets[..., : flags.shape[-1] // 8] = np.packbits(flags, axis=-1, bitorder="little")
    return octets.view(np.int32)


class Mutator:
    """Finds the best additions to sets of codings. A variant's number is its place in `pool`."""

    def __init__(self, genotypes: Resident, split: Split, pool: Indices) -> None:
        self._processor = processor = genotypes.processor
        runs, weights = _runs(split)
        people, used = runs.ravel(), RUN * len(runs)
        words = -(-used // PADDING) * PADDING
        word_weights = np.pad(weights.repeat(RUN), (0, words - used))
        rows = np.zeros((-(-len(pool) // BLOCK) * BLOCK, 2, words), np.int32)
        for block in blocks(len(pool), len(people)):
            calls = genotypes.features[pool[block]].unpacked().take(people, axis=1) * (people >= 0)
            rows[block] = _packed(np.stack([calls == 1, calls == 2], axis=1), words)
        shares = np.bitwise_count(rows.view(np.uint32)) @ word_weights
        shares = shares / (weights @ (runs >= 0).sum(axis=1))

        def by_block(values: Array) -> Array:
            """Put the variants of each block last, after the words and then the genotypes."""
            values = values.reshape(-1, BLOCK, *values.shape[1:]).transpose(0, 3, 2, 1)
            aligned = processor.empty((len(values), values[0].size), values.dtype.type)
            aligned[:] = processor.upload(values.reshape(aligned.shape))
            return aligned

        labels = _packed((split.labels[people] == 1) & (people >= 0), words)
        with processor.memory_guard():
            self._panel = Panel(
                by_block(rows[..., :used]),
                processor.upload(rows[: len(pool)]),
                by_block(shares.astype(np.float32)[..., None]),
                processor.upload(labels),
                processor.upload(word_weights),
                len(runs),
            )

    def additions(self, sets: Sets) -> tuple[Strengths, Sets]:
        """Return [set, place] strengths and codings: the best of each of `BLOCK` shares of `pool`.

        A strength is negative where a share has no variant to add.
        """
        processor, shape = self._processor, (len(sets), BLOCK)
        room = SETS_IN_JOB * scratch_words(len(self._panel.labels))
        with processor.memory_guard():
            found = Additions(
                processor.upload(np.ascontiguousarray(sets, np.int32)),
                processor.empty(shape, np.float32),
                processor.empty(shape, np.int32),
            )
            processor.run(
                best_additions,
                lambda scratch: (self._panel, found, scratch),
                jobs=-(-len(sets) // SETS_IN_JOB),
                lanes=BLOCK,
                scratch=[((room,), np.int32)],
            )
            return processor.to_host(found.scores), processor.to_host(found.codings)
