"""How many threads a network and NumPy get. Idle threads of both spin, and so slow each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController


@contextmanager
def cores_for_network(small: bool) -> Iterator[None]:
    """Give NumPy's OpenBLAS one thread, and a small network too.

    Where features and network take turns, two pools make training on two cores four times slower. A small network
    gains nothing from a second thread, and on a busy PC waits for it after every operation.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1 if small else threads)
    try:
        with _openblas().limit(limits=1):
            yield
    finally:
        torch.set_num_threads(threads)


@cache
def _openblas() -> ThreadpoolController:
    return ThreadpoolController().select(internal_api="openblas")
