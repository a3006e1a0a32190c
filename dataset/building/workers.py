"""Running a build's tasks on threads or on a Dask cluster, in order and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from ...schemas import InputError, Lab, Progress
from ...schemas.errors import require_extra
from ...schemas.recipe import Recipe

Task = TypeVar("Task")
Result = TypeVar("Result")

_MAX_THREADS = 16
_CONNECT_S = 10


class Pool(NamedTuple):
    executor: Executor
    size: int


@dataclass(frozen=True)
class Job:
    """One build."""

    lab: Lab
    recipe: Recipe
    pool: Pool
    progress: Progress

    def map(self, stage: str, function: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        """Yield each task's result in order, running only a few tasks ahead."""
        running: deque[Future[Result]] = deque()
        ahead = 2 * self.pool.size
        for done in range(len(tasks)):
            self.progress(stage, done, len(tasks))
            for task in tasks[done + len(running) : done + ahead]:
                running.append(self.pool.executor.submit(function, task))
            yield running.popleft().result()
        self.progress(stage, len(tasks), len(tasks))


@contextmanager
def open_workers(count: int | None, cluster: str | None) -> Iterator[Pool]:
    if cluster is None:
        # Threads start at once, and the heavy steps all release the interpreter's lock.
        count = count or min(os.cpu_count() or 1, _MAX_THREADS)
        with ThreadPoolExecutor(count) as executor:
            yield Pool(executor, count)
        return
    require_extra("cluster", "distributed")
    from distributed import Client

    try:
        client = Client(cluster, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {cluster}; check the address, or drop --cluster.") from error
    with client:
        threads = sum(client.nthreads().values())  # pyright: ignore[reportAttributeAccessIssue]
        if not threads:
            raise InputError(f"The Dask scheduler at {cluster} has no workers; start some with: dask worker {cluster}")
        yield Pool(client.get_executor(pure=False), threads)
