"""Waiting for another thread or process, however slow the machine."""

import time


def wait_until(condition):
    """Return the condition's first true value."""
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline, "this never happened"
        time.sleep(0.02)
    return value
