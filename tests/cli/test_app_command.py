import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_app_says_so_and_makes_no_lab(cli, monkeypatch, tmp_path):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)

    assert "needs a display" in cli.refusal("app", tmp_path / "lab")
    assert not (tmp_path / "lab").exists()
