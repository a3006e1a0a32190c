import pytest

from nilmlab.daq.sources import restarting


@pytest.fixture(autouse=True)
def restart_at_once(monkeypatch):
    monkeypatch.setattr(restarting, "RESTART_PAUSES_S", (0, 0, 0))
