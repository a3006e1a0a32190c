"""Keeping NumPy's threads out of PyTorch's way."""

from contextlib import AbstractContextManager
from typing import Any

from threadpoolctl import ThreadpoolController


def cores_for_pytorch() -> AbstractContextManager[Any]:
    """Give NumPy's OpenBLAS one thread.

    Idle threads of both libraries spin, so where features and network take turns, two pools make training on two
    cores four times slower.
    """
    return ThreadpoolController().select(internal_api="openblas").limit(limits=1)
