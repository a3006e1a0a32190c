import psutil
import pytest
from app_window import find_button, open_window, wait_for_jobs
from ni_stand_in import StandInNi, served_ni
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog
from scope_stand_ins import RigolDs1000z, served_scope
from signals import add_recording, add_signals, mains_angle, wave

from nilmlab.daq import Recording, load_rig
from nilmlab.daq.storage.hdf5 import is_unclosed
from nilmlab.dataset import build
from nilmlab.labeler.record_page import page as page_module
from nilmlab.schemas import Lab, Load, Rig
from nilmlab.training import train

pytestmark = pytest.mark.slow

PATIENCE_MS = 60_000


class Bench:
    """The Record page of a real window, driven as a user would."""

    def __init__(self, qtbot, tmp_path, lab):
        self.qtbot = qtbot
        self.window = open_window(qtbot, tmp_path, lab, "Record")
        self.page = self.window.workspace.page("Record")

    def use(self, rig):
        rig.save(self.page.rig.path)

    def click(self, text, parent=None):
        self.qtbot.mouseClick(find_button(parent or self.page, text), Qt.MouseButton.LeftButton)

    def fill(self, field, text):
        field.selectAll()
        self.qtbot.keyClicks(field, text)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def tab(self, panel):
        self.page.tabs.setCurrentWidget(panel)

    @property
    def dialog(self):
        return next(dialog for dialog in self.page.findChildren(QDialog) if dialog.isVisible())

    @property
    def status(self):
        return self.page.recorder.status

    @property
    def finding(self):
        return self.page.live.findings.lines[0].text()


def recorder_process():
    children = [child for child in psutil.Process().children(recursive=True) if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in children if "nilmlab.daq.recorder" in child.cmdline()][-1]


@pytest.fixture
def bench(qtbot, tmp_path, lab, monkeypatch):
    monkeypatch.setattr(page_module, "confirm", lambda *arguments: True)
    return Bench(qtbot, tmp_path, lab)


def test_a_free_recording_shows_waveforms_and_takes_a_label_from_a_key(bench, lab, qtbot):
    page = bench.page
    bench.fill(page.details.form.field("name"), "<b>first")
    bench.fill(page.details.form.field("house"), "flat")
    bench.fill(page.details.new_load, "kettle")
    bench.click("Add")
    qtbot.keyClick(bench.window, Qt.Key.Key_R, Qt.KeyboardModifier.ControlModifier)
    bench.until(lambda: page.live.frame and page.live.frame.snapshot.reference)
    assert page.live.voltage.curves[0].getData()[1].max() == pytest.approx(311, rel=0.1)
    assert float(page.live.meter.rows[0][0].text().removesuffix(" V")) == pytest.approx(220, rel=0.1)
    assert find_button(bench.window.statusBar(), "● Recording")
    qtbot.keyClick(bench.window, Qt.Key.Key_1)
    bench.until(lambda: page.details.buttons[Load("kettle")].property("role") == "primary")
    marked_s = bench.status.duration_s
    bench.until(lambda: bench.status.duration_s > marked_s + 0.5)
    bench.click("Stop recording")
    bench.until(page.outcome.isVisible)
    assert page.session.recording_names == ["_b_first"]
    with Recording(lab.recording_path("_b_first")) as recording:
        assert [label.unit for label in recording.labels.labels] == ["kettle#1"]
        assert recording.labels.house == "flat"
    with qtbot.waitSignal(page.session.recording_requested):
        bench.click("Open in Label")


def test_the_check_finds_a_reversed_clamp_and_calibration_mends_it_in_the_rig(bench, lab):
    angle = mains_angle(120, 2000)
    played = add_signals(lab, "bench", [wave({1: (220, 0)}, angle), -wave({1: (8, 0)}, angle)], 2000)
    bench.use(load_rig(played))
    bench.tab(bench.page.calibration)
    assert not find_button(bench.page, "Measure zero").isEnabled()
    bench.click("Check the wiring")
    bench.until(lambda: "reversed" in bench.finding and find_button(bench.page, "Measure zero").isEnabled())
    bench.click("Measure zero")
    assert "switch every load off" in bench.page.calibration.outcome.text()
    bench.fill(bench.page.calibration.meter.field("meter_a"), "8.4")
    bench.click("Measure the load")
    bench.click("Measure the load")  # A double click must not apply one measurement twice.
    bench.until(lambda: bench.finding == "The wiring looks right.")
    assert bench.page.live.meter.rows[0][1].text() == "8.400 A"
    assert load_rig(bench.page.rig.path).calibration["I"].gain == pytest.approx(-1.05, rel=1e-4)


def test_recording_takes_the_instrument_over_from_the_check_and_closing_ends_it(bench, lab):
    with served_scope(RigolDs1000z()) as rig:
        bench.use(rig)
        bench.click("Check the wiring")
        bench.until(lambda: bench.page.live.frame)
        bench.click("Start recording")
        bench.until(lambda: bench.page.recorder and bench.status.gaps)
        process, path = recorder_process(), bench.status.path
        wait_for_jobs(bench.qtbot, bench.window)
        assert bench.window.close()
    assert not process.is_running()
    assert not is_unclosed(path)


def test_the_rig_form_starts_from_an_example_and_names_a_mistake(bench, qtbot):
    bench.tab(bench.page.rig)
    bench.click("Change the rig")
    dialog = bench.dialog
    dialog.examples.textActivated.emit("ni-cdaq")
    bench.fill(dialog.form.field("port"), "ai0")
    bench.click("Save", dialog)
    assert "write it like Dev1/ai0" in dialog.problem.text()
    assert not bench.page.rig.path.exists()
    bench.fill(dialog.form.field("port"), "cDAQ2Mod1/ai1")
    bench.click("Save", dialog)
    assert [wired.port for wired in load_rig(bench.page.rig.path).source.channels] == ["cDAQ2Mod1/ai1", "cDAQ1Mod2/ai0"]
    assert "V: voltage on cDAQ2Mod1/ai1" in bench.page.rig.description.text()


def test_an_unusable_rig_is_reported_and_never_replaced_by_the_simulator(bench, lab):
    bench.page.rig.path.write_text("[source")
    bench.click("Start recording")
    assert "rig.toml is not valid" in bench.window.problem.text()
    assert bench.page.recorder is None
    with served_ni(StandInNi({}), load_rig("ni-usb")) as rig:
        bench.use(rig)
        bench.click("Check the wiring")
        bench.until(lambda: "Dev1/ai0 is unplugged" in bench.window.problem.text() and not bench.page.is_checking)


def test_a_generated_campaign_is_guided_with_skip_and_counted(bench, qtbot):
    page = bench.page
    bench.use(Rig(source={"kind": "simulated", "appliances": ["kettle", "monitor"], "thermostat_speed": 0, "speed": 3}))
    page.rig.reload()
    bench.tab(page.campaign)
    bench.click("Generate")
    dialog = bench.dialog
    assert not find_button(dialog, "Save").isEnabled()
    for name in ("kettle", "monitor"):
        dialog.loads.findItems(name, Qt.MatchFlag.MatchExactly)[0].setCheckState(Qt.CheckState.Checked)
    bench.fill(dialog.form.field("repeats"), "1")
    assert dialog.summary.text().startswith("2 scenarios")
    bench.click("Save", dialog)
    bench.until(lambda: len(page.campaign.table.rows) == 2)
    bench.window.activateWindow()
    bench.click("Start the guided run")
    bench.until(lambda: bench.status.on and page.prompt.isVisible() and page.prompt.countdown.text().endswith(" s"))
    qtbot.keyClick(bench.window, Qt.Key.Key_S)
    bench.until(lambda: page.recorder is None and page.campaign.summary.text().startswith("1 of 2 simulated"))
    assert page.campaign.table.rows == [("kettle", 0, 1), ("monitor", 1, 0)]
    assert not page.prompt.isVisible()


def test_a_killed_recorder_is_reported_and_its_file_recovered(bench):
    bench.click("Start recording")
    bench.until(lambda: bench.status.samples)
    path = bench.status.path
    recorder_process().kill()
    bench.until(bench.page.recovery.isVisible)
    assert "ended unexpectedly" in bench.window.problem.text()
    bench.click("Recover")
    bench.until(bench.page.recovery.isHidden)
    assert not is_unclosed(path)


def test_a_trained_model_shows_what_is_on_while_recording(bench, lab, tmp_path):
    taught = Lab(tmp_path / "taught", create=True)
    for day in range(5):
        add_recording(taught, f"day{day}", [("kettle", 1, 4), ("fan", 5, 8)], 9, seed=day, day=str(day))
    build(taught, tmp_path / "set.h5")
    train(tmp_path / "set.h5", lab.runs_folder / "bench", report=False)
    bench.use(load_rig(add_recording(taught, "played", [("kettle", 0, 60)], 60)))
    panel = bench.page.on_now
    bench.tab(panel)
    panel.runs.setCurrentText("bench")
    bench.until(lambda: "Start recording" in panel.note.text())
    bench.click("Start recording")
    bench.until(lambda: panel.names.text() == "kettle")
    bench.click("Stop recording")
    bench.until(lambda: not panel.names.text())


def test_an_unusable_rig_file_is_replaced_by_saving_the_form(qtbot, tmp_path, lab):
    (lab.root / "rig.toml").write_text("[source")
    bench = Bench(qtbot, tmp_path, lab)
    bench.tab(bench.page.rig)
    assert bench.page.rig.title.text() == "Unusable rig"
    bench.click("Change the rig…")
    bench.click("Save", bench.dialog)
    assert bench.page.rig.title.text() == "Simulator"
