"""Directed mutation on one training set: its variants laid out for the kernel, and the launches."""

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Indices, blocks
from gpuga.errors import BackendError
from gpuga.genotypes import Features, Resident
from gpuga.ifga.operators import Sets
from gpuga.kernels.cpu import Cpu
from gpuga.kernels.parity import (
    BLOCK,
    RUN,
    SETS_IN_JOB,
    Additions,
    Panel,
    best_additions,
    scratch_words,
)
from gpuga.kernels.processor import Processor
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
    scaled = _HEAVIEST * np.array(weights) / max(weights)
    return np.array(runs), np.rint(scaled).clip(1).astype(np.int32)


def _packed(flags: Array, words: int) -> Array:
    octets = np.zeros((*flags.shape[:-1], 4 * words), np.uint8)
    octets[..., : flags.shape[-1] // 8] = np.packbits(flags, axis=-1, bitorder="little")
    return octets.view(np.int32)


def _by_block(values: Array) -> Array:
    """Turn [variant, genotype - 1, word] values into the kernel's columns."""
    values = values.reshape(-1, BLOCK, *values.shape[1:]).transpose(0, 3, 2, 1)
    aligned = Cpu().empty(values.shape, values.dtype.type)
    aligned[:] = values
    return aligned.reshape(len(values), -1)


def _panel(features: Features, split: Split, pool: Indices) -> Panel:
    runs, weights = _runs(split)
    people, used = runs.ravel(), RUN * len(runs)
    words = -(-used // PADDING) * PADDING
    word_weights = np.pad(weights.repeat(RUN), (0, words - used))
    rows = np.zeros((-(-len(pool) // BLOCK) * BLOCK, 2, words), np.int32)
    shares = np.zeros((len(rows), 2, 1), np.float32)
    for block in blocks(len(pool), len(people)):
        calls = features[pool[block]].unpacked().take(people, axis=1) * (people >= 0)
        rows[block] = _packed(np.stack([calls == 1, calls == 2], axis=1), words)
        sums = np.bitwise_count(rows[block].view(np.uint32)) @ word_weights
        shares[block, :, 0] = sums / (weights @ (runs >= 0).sum(axis=1))
    labels = _packed((split.labels[people] == 1) & (people >= 0), words)
    columns = _by_block(rows[..., :used])
    return Panel(columns, rows[: len(pool)], _by_block(shares), labels, word_weights, len(runs))


def _additions(processor: Processor, panel: Panel, sets: Sets) -> tuple[Strengths, Sets]:
    shape, room = (len(sets), BLOCK), SETS_IN_JOB * scratch_words(len(panel.labels))
    with processor.memory_guard():
        found = Additions(
            processor.upload(np.ascontiguousarray(sets, np.int32)),
            processor.empty(shape, np.float32),
            processor.empty(shape, np.int32),
        )
        processor.run(
            best_additions,
            lambda scratch: (panel, found, scratch),
            jobs=-(-len(sets) // SETS_IN_JOB),
            lanes=BLOCK,
            scratch=[((room,), np.int32)],
        )
        return processor.to_host(found.scores), processor.to_host(found.codings)


class Mutator:
    """Finds the best additions to sets of codings. A variant's number is its place in `pool`."""

    def __init__(self, genotypes: Resident, split: Split, pool: Indices) -> None:
        self._processor, panel = genotypes.processor, _panel(genotypes.features, split, pool)
        with self._processor.memory_guard():
            self._panel = Panel._make([*map(self._processor.upload, panel[:-1]), panel.runs])
        if genotypes.on_gpu:
            self._check(panel)

    def _check(self, panel: Panel) -> None:
        """Stop if a GPU differs from the CPU. A wrong one would just find nothing."""
        sets = np.array([[1, 4 * len(panel.rows) - 1], [2, 4 * len(panel.rows) - 3]], np.int32)
        ours, theirs = _additions(Cpu(), panel, sets)[0], self.additions(sets)[0]
        if not np.allclose(theirs, ours, rtol=0, atol=1e-3 * (abs(ours).max() + _HEAVIEST**2)):
            raise BackendError(
                "The GPU's additions to a set differ from the CPU's, so the GPU's results cannot "
                "be trusted. Run gpuga doctor, and use backend=cpu meanwhile."
            )

    def additions(self, sets: Sets) -> tuple[Strengths, Sets]:
        """Return [set, place] strengths and codings, of the best variant at each place in a block.

        A strength is negative where a place has no variant to add.
        """
        return _additions(self._processor, self._panel, sets)
