"""Keeping two programs off one instrument."""

from collections.abc import Iterator
from contextlib import contextmanager

import platformdirs

from ...schemas import ConflictError, Rig, lock_for, safe_file_name
from ..sources import source_settings


@contextmanager
def claim_device(rig: Rig) -> Iterator[None]:
    """Hold the rig's instrument against this user's other recorders, in whichever lab."""
    key = rig.device_key or getattr(source_settings(rig), "device_key", None)
    if key is None:
        yield
        return
    lock = lock_for(platformdirs.user_cache_path("nilmlab") / safe_file_name(key))
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        raise ConflictError(f"The instrument {key} is in use by another recorder; stop that first.") from None
    try:
        yield
    finally:
        lock.release()
