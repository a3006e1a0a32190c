import shutil

from import_samples import refusal, stored, write
from signals import add_recording

from nilmlab.dataset import import_files
from nilmlab.schemas import Appliance, Lab


def test_another_lab_is_merged_once_and_its_labels_take_this_labs_ids(lab, tmp_path):
    other = Lab(tmp_path / "other", create=True)
    path = add_recording(other, "one", [("fan", 0.1, 0.2), ("lamp", 0, 0.1)], 0.3, house="theirs")
    fan = Appliance(name="Fan", units=[{"id": "renamed", "name": "1"}])
    lab.settings_file.update(lambda settings: settings.replace(appliances=[fan]))
    add_recording(lab, "one", [], 0.1)
    assert [one.name for one in import_files(lab, other).imported] == ["one_2"]
    result = stored(lab, "one_2")
    assert (result.spans, result.labels.house) == ({"Fan": (0.1, 0.2), "lamp": (0, 0.1)}, "theirs")
    assert (result.codes == stored(other, "one").codes).all()
    assert len(import_files(lab, path).skipped) == 1


def test_labels_without_their_lab_are_refused(lab, tmp_path):
    add_recording(lab, "one", [("fan", 0.1, 0.2)], 0.3)
    loose = shutil.copytree(lab.recordings_folder, tmp_path / "loose")
    assert "import its whole lab" in refusal(tmp_path / "new", loose / "one.h5")


def test_a_table_of_labels_is_recognised(cli, lab, tmp_path):
    add_recording(lab, "one", [], 0.3)
    table = write(tmp_path / "marks.csv", "Recording;Appliance;Start (s);End (s)\none;fan;0,1;0,2\n")
    assert cli.json("import", lab.root, table)["imported"][0]["labels"] == 1
    assert stored(lab, "one").spans == {"fan": (0.1, 0.2)}
    write(table, "recording,appliance,start_s,end_s\none,lamp,,0.2\n")
    assert "line 2 lacks its start_s" in refusal(lab, table)
