import pytest

from nilmlab.daq.sources import base


@pytest.fixture(autouse=True)
def restart_at_once(monkeypatch):
    monkeypatch.setattr(base, "RESTART_PAUSES_S", (0, 0, 0))
