"""The fused backends: batching and bookkeeping around one kernel, on any processor."""

from collections.abc import Sequence

import numpy as np

from gpuga.backends.base import NO_LOCUS, Backend, Batch, Model
from gpuga.backends.staging import stage_machine, stage_tasks
from gpuga.cohort.planes import Floats, Indices, allele_counts
from gpuga.cohort.resident import Resident
from gpuga.cohort.tasks import Task
from gpuga.errors import BackendError
from gpuga.kernels.boostmode import CELL_ROWS, Jobs, Scratch, Tasks, score_jobs
from gpuga.kernels.dual import DUAL_ROWS, LOCI_PER_WORD
from gpuga.kernels.team import PADDING, Array
from gpuga.settings import Svm

_LEAST_CAPACITY = 512
_FEW_JOBS = 400
_LEAST_DIRECTORY = 3**7


def _capacities(sizes: Indices, people: int) -> Indices:
    """Return room for the most cells that sets of these sizes can have, in a few classes."""
    classes = np.maximum(3.0**sizes, _LEAST_CAPACITY)
    return np.asarray(-(-np.minimum(classes, people) // PADDING) * PADDING, np.int64)


def _lanes(capacity: int, large_jobs: int) -> int:
    """Return a team size that gives each lane a few dozen cells at most, where it can.

    A few large jobs would leave most of a GPU idle while they ran, so they get wider teams.
    """
    if 0 < large_jobs <= _FEW_JOBS:
        return 128 if capacity <= 2048 else 384
    return 32 if capacity <= 768 else 128 if capacity <= 8192 else 384


class FusedBackend(Backend):
    """Runs the cell solver's kernel, with one launch for each class of set size in a batch."""

    def __init__(self, genotypes: Resident, svm: Svm) -> None:
        super().__init__(genotypes, svm)
        self.processor = genotypes.processor
        machine = stage_machine(svm)
        with self.processor.memory_guard():
            self._resident = genotypes.on_device.view(np.int32)
            similarity = self.processor.xp.asarray(machine.similarity)
        self._machine = machine._replace(similarity=similarity)
        self._staged: tuple[list[Task], Tasks] | None = None

    def score(self, batch: Batch) -> Floats:
        """See `Backend.score`."""
        return self._run(batch, detailed=False)[0]

    def held_out_decisions(self, task: Task, loci: Sequence[int]) -> Floats:
        """See `Backend.held_out_decisions`."""
        return np.asarray(self._run(Batch.of(task, [loci]), detailed=True)[1][0, 0], np.float64)

    def fit(self, task: Task, loci: Sequence[int]) -> Model:
        """See `Backend.fit`."""
        details = self._run(Batch.of(task.whole(), [loci]), detailed=True)[1][0, :, task.inside]
        genotypes = allele_counts(self.planes[np.sort(loci)], len(task.status)).T[task.inside]
        cells, example = np.unique(genotypes, axis=0, return_index=True)
        duals = details[example, 1].astype(np.float64)
        return Model(cells[duals != 0], duals[duals != 0], float(details[0, 2]), self.svm.gamma)

    def _stage(self, tasks: Sequence[Task]) -> tuple[Indices, Tasks]:
        """Return where `tasks` stand among those on the device, uploading them if need be."""
        if self._staged is None or not set(tasks) <= set(self._staged[0]):
            self._staged = None  # frees the old arrays first
            arrays = stage_tasks(tasks, len(self.planes))
            self._staged = list(tasks), Tasks(*map(self.processor.xp.asarray, arrays))
        slot_of = {task: slot for slot, task in enumerate(self._staged[0])}
        return np.array([slot_of[task] for task in tasks]), self._staged[1]

    def _run(self, batch: Batch, detailed: bool) -> tuple[Floats, Array]:
        processor, xp = self.processor, self.processor.xp
        people = len(batch.tasks[0].status)
        splits = batch.splits or batch.tasks[0].splits
        sizes = np.count_nonzero(batch.sets != NO_LOCUS, axis=1)
        # The slowest jobs start first, so that quick ones fill the gaps at the end.
        order = np.argsort(-sizes.astype(np.int8), kind="stable")
        capacities = _capacities(sizes[order], people)
        with processor.memory_guard():
            slots, tasks = self._stage(batch.tasks)
            slot_of = slots[batch.task_of[order]]
            table = np.column_stack([slot_of, sizes[order], batch.sets[order]]).astype(np.int32)
            table = xp.asarray(table)
            counts = xp.zeros((len(table), 5), np.int32)
            details = xp.full((len(table) * detailed, 3, people), np.nan, np.float32)
            for capacity in np.unique(capacities)[::-1]:
                first, last = np.flatnonzero(capacities == capacity)[[0, -1]]
                part = slice(first, last + 1)
                jobs = Jobs(table[part], counts[part], details[part], splits)
                self._launch(tasks, jobs, int(capacity), sizes[order[part]])
            counts, details = processor.to_host(counts), processor.to_host(details)
        if counts[:, 4].any():
            raise BackendError(
                f"The SVM did not converge with svm.C={self.svm.C}, svm.gamma={self.svm.gamma} and "
                f"svm.tolerance={self.svm.tolerance}. Lower the first, or raise one of the others."
            )
        scores = np.empty((len(table), 4))
        scores[order] = counts[:, :4] / processor.to_host(tasks.unit)[slot_of, None]
        return scores, details

    def _launch(self, tasks: Tasks, jobs: Jobs, capacity: int, sizes: Indices) -> None:
        lanes = _lanes(capacity, int((sizes > 6).sum()))
        rows = [
            ((2 * lanes + (DUAL_ROWS + int(sizes[0] > LOCI_PER_WORD)) * capacity,), np.int32),
            ((max(1, min(capacity, self.processor.stored_cells) ** 2),), np.float32),
            ((CELL_ROWS, capacity), np.int32),
            ((32 * self.planes.shape[2],), np.int32),
            ((max(3 * capacity, _LEAST_DIRECTORY),), np.int32),
            ((tasks.members.shape[2],), np.int64),
        ]
        self.processor.run(
            score_jobs,
            lambda *scratch: (
                self._resident,
                self._machine,
                tasks,
                jobs,
                Scratch(capacity, *scratch),
            ),
            jobs=len(jobs.table),
            lanes=lanes,
            scratch=rows,
        )
