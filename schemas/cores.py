"""How many threads or processes a job uses."""


def worker_count(workers: int | None = None, *, at_most: int | None = None) -> int:
    """Return `workers` if the user gave it, and otherwise one for each core that this process may use.

    The cores are those that the CPU affinity, a container's CPU limit and the environment variable
    LOKY_MAX_CPU_COUNT allow. `at_most` limits only this default, for a job that gains nothing from more.
    """
    if workers:
        return workers
    from joblib import cpu_count  # Not at the top, since most commands start no workers.

    return cpu_count() if at_most is None else max(min(cpu_count(), at_most), 1)
