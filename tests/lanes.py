"""Run a kernel's plain source as the GPU does, with a Python thread for each lane."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from gpuga.kernels.binding import bind
from gpuga.kernels.processor import Processor


def launch(kernel, teams, arguments, lanes=4, stored_cells=0):
    local, lock = threading.local(), threading.Lock()
    barriers = [threading.Barrier(lanes) for _ in range(teams)]
    boards = [[None] * lanes for _ in range(teams)]

    def sync():
        barriers[local.team].wait(60)

    def gather(value):
        boards[local.team][local.lane] = value
        sync()
        values = list(boards[local.team])
        sync()
        return values

    def team_offset(value):
        values = gather(np.int64(value))
        return sum(values[: local.lane]), sum(values)

    def add_at(row, at, value):
        with lock:
            row[at] += value
            return int(row[at]) - value

    primitives = {
        "STORED_CELLS": stored_cells,
        "lane": lambda: local.lane,
        "lanes": lambda: lanes,
        "team_number": lambda: local.team,
        "sync": sync,
        "team_maxima": lambda a, b: tuple(map(max, zip(*gather((a, b)), strict=True))),
        "team_sum": lambda value: sum(gather(np.int64(value))),
        "team_offset": team_offset,
        "add_at": add_at,
        "claim": lambda counter: add_at(counter, 0, 1),
    }
    bound = bind(kernel, primitives, lambda function: function, "threads")

    def run(number):
        local.team, local.lane = divmod(number, lanes)
        try:
            with np.errstate(over="ignore"):
                bound(*arguments)
        except threading.BrokenBarrierError as broken:
            return broken
        except BaseException:
            barriers[local.team].abort()
            raise

    with ThreadPoolExecutor(teams * lanes) as pool:
        assert not any(list(pool.map(run, range(teams * lanes)))), "lanes missed a barrier"


def poisoned(shape, dtype):
    """Return memory that no kernel may rely on."""
    return np.full(shape, 0x55555555, np.int64).astype(dtype)


class Threads(Processor):
    def __init__(self, lanes=4, stored_cells=0):
        self.lanes, self.stored_cells = lanes, stored_cells

    def run(self, kernel, arguments, *, jobs, lanes=1, scratch=()):
        teams = min(2, jobs)
        arrays = [poisoned((teams, *shape), dtype) for shape, dtype in scratch]
        call = np.zeros(1, np.int32), *arguments(*arrays)
        launch(kernel, teams, call, self.lanes, self.stored_cells)
