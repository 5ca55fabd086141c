"""Run units of work on dask.distributed workers."""

import logging
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from gpuga import device
from gpuga.atomic import replacing
from gpuga.errors import BackendError, ResourceError, SettingsError
from gpuga.genotypes import Features, Resident
from gpuga.hardware import thread_count, thread_limit
from gpuga.progress import log
from gpuga.work import Checkpoints, Returned, Runner, Shared

_ATTEMPTS = 4
_WAIT_SECONDS = 600
MAPPED_BYTES = 1 << 26


def _on_worker(function: Callable[..., Returned], threads: int, *arguments: Any) -> Returned:
    with thread_limit(threads):
        return function(*arguments)


def _map_genotypes(path: Path, samples: int, backend: str) -> Resident:
    return Resident(Features.mapped(path, samples), backend)


def _remove_genotypes(folder: Path | None) -> None:
    """Remove the copies that workers mapped, also those that a killed run has left."""
    for path in folder.glob("*genotypes-*.npy*") if folder else ():
        path.unlink(missing_ok=True)


class _Job(NamedTuple):
    shared: tuple[Shared, ...]
    unit: Any
    number: int = 0
    attempts: int = 0


class ClusterRunner(Runner):
    """Keeps one unit on each worker. A lost unit is run again, which is safe as units are pure.

    Dask's scheduler is not left to place and repeat the units, since they need data that it cannot
    compute. It cancels whatever needs scattered data once their worker is lost, and favours the
    workers that hold large data over those that join later. A worker plugin would reach every
    worker, but would leave the genotypes on the cluster if the run were killed.
    """

    is_spread = True

    def __init__(self, client: Any, threads: int, checkpoints: Checkpoints) -> None:
        super().__init__(checkpoints)
        self.client, self.threads = client, threads
        self._sent: WeakKeyDictionary[Shared, dict[str, Any]] = WeakKeyDictionary()
        self._files: WeakKeyDictionary[Shared, Path] = WeakKeyDictionary()
        self._folder = checkpoints.folder

    @property
    def workers(self) -> int:
        """See `Runner.workers`."""
        return len(self._addresses())

    def _addresses(self) -> list[str]:
        if not (addresses := list(self.client.nthreads())):
            self.client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        return addresses or list(self.client.nthreads())

    def _mapped(self, data: Shared, worker: str) -> Any:
        """Have a worker map large data from the run's folder; return None if it cannot see that."""
        if not (
            self._folder and isinstance(data, Resident) and data.features.nbytes >= MAPPED_BYTES
        ):
            return None
        if data not in self._files:
            self._files[data] = self._folder.absolute() / f"genotypes-{uuid.uuid4().hex}.npy"
            with replacing(self._files[data], scratch=True, private=True) as stream:
                data.features.save(stream)
        where = {"workers": [worker], "pure": False}
        mapped = self.client.submit(
            _map_genotypes, self._files[data], data.features.samples, data.backend, **where
        )
        return None if mapped.exception(timeout=_WAIT_SECONDS) else mapped

    def _handle(self, data: Shared, worker: str) -> Any:
        """Return a worker's own copy. Dask would drop all copies but one of what is broadcast."""
        copies = self._sent.setdefault(data, {})
        if worker not in copies or copies[worker].status != "finished":
            if (mapped := self._mapped(data, worker)) is None:
                (mapped,) = self.client.scatter([data], workers=[worker], hash=False, timeout=10)
            copies[worker] = mapped
        return copies[worker]

    def map(
        self, function: Callable[..., Returned], shared: tuple[Shared, ...], units: Iterable[Any]
    ) -> Iterator[Returned]:
        """See `Runner.map`."""
        waiting, again = (_Job(shared, unit) for unit in units), list[_Job]()

        def next_job(worker: str, workers: list[str]) -> _Job | None:
            return again.pop() if again else next(waiting, None)

        return (outcome for _, outcome in self._run(function, next_job, again))

    def map_held(
        self, function: Callable[..., Returned], held: Sequence[Shared], units: Sequence[Any]
    ) -> Iterator[Returned]:
        """See `Runner.map_held`. Data that no live worker holds are shared out evenly."""
        pairs = enumerate(zip(held, units, strict=True))
        waiting, early = [_Job((data,), unit, at) for at, (data, unit) in pairs], {}

        def next_job(worker: str, workers: list[str]) -> _Job | None:
            holding = sum(worker in self._sent.get(data, {}) for data in held)
            has_room = holding * len(workers) < len(held)
            for at, job in enumerate(waiting):
                holders = self._sent.get(job.shared[0], {}).keys() & workers
                if worker in holders or (has_room and not holders):
                    return waiting.pop(at)
            return None

        due = 0
        for job, outcome in self._run(function, next_job, waiting):
            early[job.number] = outcome
            while due in early:
                yield early.pop(due)
                due += 1

    def _run(
        self,
        function: Callable[..., Returned],
        next_job: Callable[[str, list[str]], _Job | None],
        again: list[_Job],
    ) -> Iterator[tuple[_Job, Returned]]:
        """Give each free worker its next job. One that is lost is put back in `again`."""
        import distributed

        lost = (CancelledError, distributed.KilledWorker, OSError)
        running = dict[Any, tuple[_Job, str]]()

        def retry(job: _Job, worker: str, error: BaseException) -> None:
            if job.attempts + 1 >= _ATTEMPTS:
                raise ResourceError(
                    f"The cluster keeps losing its workers ({error!r}). Check their memory; the "
                    "same command then continues."
                )
            for copies in self._sent.values():
                copies.pop(worker, None)
            again.append(job._replace(attempts=job.attempts + 1))

        while True:
            busy, workers = {worker for _, worker in running.values()}, self._addresses()
            for worker in (each for each in workers if each not in busy):
                if (job := next_job(worker, workers)) is None:
                    continue
                try:
                    handles = [self._handle(data, worker) for data in job.shared]
                    call = _on_worker, function, self.threads, *handles, job.unit
                    where = {"workers": [worker], "allow_other_workers": True}
                    running[self.client.submit(*call, pure=False, **where)] = job, worker
                except (*lost, KeyError) as error:  # a scatter names the worker that it lost
                    time.sleep(1)
                    retry(job, worker, error)
            if not running:
                if again:
                    continue
                return
            future = next(distributed.as_completed(list(running), loop=self.client.loop))
            job, worker = running.pop(future)
            try:
                outcome = future.result()
            except lost as error:
                retry(job, worker, error)
            else:
                yield job, outcome


def _local_cluster(workers: int | None, on_gpu: bool, folder: str) -> Any:
    """Start workers that listen on loopback, and take only connections with this run's key."""
    options: dict[str, Any] = {
        "host": "127.0.0.1",
        "security": True,
        "protocol": "tls://",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "threads_per_worker": 1,
        "memory_limit": 0,
        "local_directory": folder,
        "silence_logs": logging.CRITICAL,
    }
    if on_gpu and find_spec("dask_cuda"):
        import dask_cuda

        gpus = device.gpu_count()
        if workers and workers > gpus:
            log.info("Each worker needs a GPU of its own, so there are only %d.", gpus)
        return dask_cuda.LocalCUDACluster(n_workers=min(workers or gpus, gpus), **options)
    import distributed

    if on_gpu:
        log.info("dask-cuda is not installed, so the workers share one GPU.")
    return distributed.LocalCluster(
        n_workers=workers or (1 if on_gpu else min(thread_count(), 8)), **options
    )


@contextmanager
def open_runner(
    cluster: str | None, on_gpu: bool, threads: int, checkpoints: Checkpoints
) -> Iterator[Runner]:
    """Yield the runner that the `cluster` setting asks for."""
    if cluster is None:
        yield Runner(checkpoints)
        return
    if find_spec("distributed") is None:
        raise BackendError(
            'cluster= needs Dask. In the gpuga folder, run: pip install ".[cluster]"'
        )
    import distributed

    name, _, count = cluster.partition(":")
    local = name.lower() == "local"
    if not (count or local) or (
        local and count and not (count.isdigit() and 0 < int(count) <= 1024)
    ):
        raise SettingsError(
            "cluster takes local, local:<workers> or an address such as tcp://host:8786; "
            f"received {cluster!r}."
        )
    with ExitStack() as stack:
        target: Any = cluster
        if local:
            folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            target = stack.enter_context(
                _local_cluster(int(count) if count else None, on_gpu, folder)
            )
        try:
            client = stack.enter_context(distributed.Client(target, set_as_default=False))
            # A local worker that came late would find every block given to the others.
            client.wait_for_workers(len(target.workers) if local else 1, timeout=_WAIT_SECONDS)
        except (OSError, ValueError) as error:
            raise BackendError(
                f"No Dask scheduler with a worker answers at {cluster} ({error}). Start one, or "
                "use cluster=local."
            ) from None
        workers = len(client.nthreads())
        where = "" if local else f" at {cluster}, which are given the genotypes"
        log.info("Cluster: %d workers%s.", workers, where)
        stack.callback(_remove_genotypes, checkpoints.folder)
        yield ClusterRunner(
            client, max(1, thread_count() // workers) if local else threads, checkpoints
        )
