import numpy as np
import pytest
from app_window import find_button, open_window, wait_for_jobs
from label_gestures import LEFT, Hands
from PyQt6.QtCore import Qt
from signals import add_recording

from nilmlab.schemas import Lab, Rig

pytestmark = pytest.mark.slow

RATE = 11_500


def test_what_is_recorded_and_drawn_in_the_window_is_what_is_exported(qtbot, tmp_path, lab):
    happened = [("kettle", 2, 8), ("fan", 5, 12), ("kettle", 15, 19)]
    played = add_recording(Lab(tmp_path / "bench", create=True), "bench", happened, 20, labelled=False)
    Rig.checked({"source": {"kind": "replay", "path": str(played), "speed": 20}}, "the rig").save(lab.root / "rig.toml")

    window = open_window(qtbot, tmp_path, lab)
    qtbot.mouseClick(find_button(window, "Start recording"), LEFT)
    qtbot.waitUntil(window.workspace.page("Record").outcome.isVisible, timeout=120_000)
    qtbot.mouseClick(find_button(window, "Open in Label"), LEFT)
    hands = Hands(qtbot, window)
    # The names are not the true ones, so only the drawing can have put them in the export.
    for name, start_s, end_s in (("boiler", 2, 8), ("blower", 5, 12)):
        hands.drag(start_s, end_s)
        hands.press("L")
        hands.type(name)
    hands.drag(15, 19, "boiler")
    hands.drag(0, 14, "Review")
    hands.press("Ctrl+Q")
    assert not window.isVisible()

    window = open_window(qtbot, tmp_path)
    qtbot.mouseClick(find_button(window, lab.root.name), LEFT)
    assert Hands(qtbot, window).spans() == [("blower", 5, 12), ("boiler", 2, 8), ("boiler", 15, 19)]
    qtbot.mouseClick(find_button(window, "Dataset"), LEFT)
    for key in (Qt.Key.Key_B, Qt.Key.Key_E):
        qtbot.keyClick(window, key, Qt.KeyboardModifier.ControlModifier)
        wait_for_jobs(qtbot, window)

    splits = [dict(np.load(path)) for path in window.workspace.page("Dataset").exported.glob("*.npz")]
    targets, start, end = (np.concatenate([split[name] for split in splits]) for name in ("targets", "start", "end"))
    assert splits[0]["classes"].tolist() == ["boiler", "blower"]
    middle_s = (start + end) / 2 / RATE
    drawn = [(on_s < middle_s) & (middle_s < off_s) for on_s, off_s in ((2, 8), (5, 12))]
    np.testing.assert_array_equal(targets, np.column_stack(drawn))
    assert len(np.unique(targets, axis=0)) == 4
    assert end.max() <= 14.1 * RATE, "the label outside the reviewed span must stay out"
