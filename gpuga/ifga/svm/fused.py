"""The fused backends: batching and bookkeeping around one kernel, on any processor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.errors import BackendError
from gpuga.genotypes import Resident
from gpuga.ifga.svm.kernel_inputs import machine_for_kernel, splits_for_kernel
from gpuga.ifga.svm.model import NO_MARKER, Batch, BoostModeSvm, FittedSvm
from gpuga.kernels.svm.boostmode import CELL_ROWS, Jobs, Scratch, Splits, score_jobs
from gpuga.kernels.svm.dual import DUAL_ROWS, MARKERS_PER_WORD
from gpuga.kernels.team import PADDING, Array
from gpuga.settings import Svm
from gpuga.stats.split import Split

_LEAST_CAPACITY = 512
_FEW_JOBS = 400
_LEAST_DIRECTORY = 3**7


def _capacities(sizes: Indices, samples: int) -> Indices:
    """Return room for the most cells that sets of these sizes can have, in a few classes."""
    classes = np.maximum(3.0**sizes, _LEAST_CAPACITY)
    return np.asarray(-(-np.minimum(classes, samples) // PADDING) * PADDING, np.int64)


def _lanes(capacity: int, large_jobs: int) -> int:
    """Return a team size that gives each lane a few dozen cells at most, where it can.

    A few large jobs would leave most of a GPU idle while they ran, so they get wider teams.
    """
    if 0 < large_jobs <= _FEW_JOBS:
        return 128 if capacity <= 2048 else 384
    return 32 if capacity <= 768 else 128 if capacity <= 8192 else 384


class FusedSvm(BoostModeSvm):
    """Runs the cell solver's kernel, with one launch for each class of set size in a batch."""

    def __init__(self, genotypes: Resident, svm: Svm) -> None:
        super().__init__(genotypes, svm)
        self.processor = genotypes.processor
        machine = machine_for_kernel(svm)
        with self.processor.memory_guard():
            self._resident = genotypes.load()
            similarity = self.processor.upload(machine.similarity)
        self._machine = machine._replace(similarity=similarity)
        self._uploaded: tuple[list[Split], Splits] | None = None

    def counts(self, batch: Batch) -> Floats:
        """See `BoostModeSvm.counts`."""
        return self._run(batch, detailed=False)[0]

    def held_out_decisions(self, split: Split, markers: Sequence[int]) -> Floats:
        """See `BoostModeSvm.held_out_decisions`."""
        return np.asarray(self._run(Batch.of(split, [markers]), detailed=True)[1][0, 0], np.float64)

    def fit(self, split: Split, markers: Sequence[int]) -> FittedSvm:
        """See `BoostModeSvm.fit`."""
        details = self._run(Batch.of(split.whole(), [markers]), detailed=True)[1][
            0, :, split.inside
        ]
        genotypes = self.features.calls(np.sort(markers))[split.inside]
        cells, example = np.unique(genotypes, axis=0, return_index=True)
        duals = details[example, 1].astype(np.float64)
        return FittedSvm(cells[duals != 0], duals[duals != 0], float(details[0, 2]), self.svm.gamma)

    def _upload_splits(self, splits: Sequence[Split]) -> tuple[Indices, Splits]:
        """Return where `splits` stand among those on the device, uploading them if need be."""
        if self._uploaded is None or not set(splits) <= set(self._uploaded[0]):
            self._uploaded = None  # frees the old arrays first
            arrays = splits_for_kernel(splits, len(self.features))
            self._uploaded = list(splits), Splits(*map(self.processor.upload, arrays))
        slot_of = {split: slot for slot, split in enumerate(self._uploaded[0])}
        return np.array([slot_of[split] for split in splits]), self._uploaded[1]

    def _run(self, batch: Batch, detailed: bool) -> tuple[Floats, Array]:
        processor, xp = self.processor, self.processor.xp
        samples = len(batch.splits[0].labels)
        folds = batch.folds or batch.splits[0].folds
        sizes = np.count_nonzero(batch.sets != NO_MARKER, axis=1)
        # The slowest jobs start first, so that quick ones fill the gaps at the end.
        order = np.argsort(-sizes.astype(np.int8), kind="stable")
        capacities = _capacities(sizes[order], samples)
        with processor.memory_guard():
            slots, splits = self._upload_splits(batch.splits)
            slot_of = slots[batch.split_of[order]]
            table = np.column_stack([slot_of, sizes[order], batch.sets[order]]).astype(np.int32)
            table = processor.upload(table)
            counts = xp.zeros((len(table), 5), np.int32)
            details = xp.full((len(table) * detailed, 3, samples), np.nan, np.float32)
            for capacity in np.unique(capacities)[::-1]:
                first, last = np.flatnonzero(capacities == capacity)[[0, -1]]
                part = slice(first, last + 1)
                jobs = Jobs(table[part], counts[part], details[part], folds)
                self._launch(splits, jobs, int(capacity), sizes[order[part]])
            counts, details = processor.to_host(counts), processor.to_host(details)
        if counts[:, 4].any():
            raise BackendError(
                f"The SVM did not converge with svm.C={self.svm.C}, svm.gamma={self.svm.gamma} and "
                f"svm.tolerance={self.svm.tolerance}. Lower the first, or raise one of the others."
            )
        scores = np.empty((len(table), 4))
        scores[order] = counts[:, :4] / processor.to_host(splits.unit)[slot_of, None]
        return scores, details

    def _launch(self, splits: Splits, jobs: Jobs, capacity: int, sizes: Indices) -> None:
        lanes = _lanes(capacity, int((sizes > 6).sum()))
        rows = [
            ((2 * lanes + (DUAL_ROWS + int(sizes[0] > MARKERS_PER_WORD)) * capacity,), np.int32),
            ((max(1, min(capacity, self.processor.stored_cells()) ** 2),), np.float32),
            ((CELL_ROWS, capacity), np.int32),
            ((self.genotypes.padded_samples,), np.int32),
            ((max(3 * capacity, _LEAST_DIRECTORY),), np.int32),
            ((splits.members.shape[2],), np.int64),
        ]

        def arguments(*scratch: Array) -> tuple[Any, ...]:
            return self._resident, self._machine, splits, jobs, Scratch(capacity, *scratch)

        self.processor.run(score_jobs, arguments, jobs=len(jobs.table), lanes=lanes, scratch=rows)
