"""A name that a lab already has keeps working, although it would be idle or a list in another lab."""

import pytest
from edited_labels import manifest, rename, state
from import_samples import refusal, write

from nilmlab.daq.autolabel.campaign import match_campaign
from nilmlab.dataset import import_files
from nilmlab.schemas import Campaign, ImportOptions, InputError, Lab, Load

NAMES = ["washer/dryer", "background", "idle", "baseline", "salt and pepper mill", "screen off"]


@pytest.mark.parametrize("name", NAMES)
def test_in_manifests_options_tables_and_scenarios(lab, tmp_path, name):
    lab.register([Load(name), Load("fan", state="wash and spin")])
    folder = manifest(tmp_path / "in", f"a.wav,{name.upper()}+fan:wash and spin,0,2", "b.wav,,,")
    import_files(lab, folder / "b.wav", options=ImportOptions(appliances=name, voltage="1", current="2", end_s=1))
    import_files(lab, folder)
    import_files(lab, write(tmp_path / "t.csv", f"recording,appliance,start_s,end_s\nb,{name}#2,3,4\n"))
    assert state(lab)[0] == {name: (0, 2), "fan:wash and spin": (0, 2)}
    assert state(lab, "b")[0] == {name: (0, 1), f"{name}#2": (3, 4)}
    campaign = Campaign.checked({"scenarios": [{"name": "one", "steps": [name, "off"]}]}, "")
    assert match_campaign(lab, campaign) == {Load(name): Load(name)}


def test_after_a_renaming(lab, tmp_path):
    lab.register([Load("washer/dryer")])
    rename(lab, "washer/dryer", "washer_dryer")
    import_files(lab, manifest(tmp_path / "in", "a.wav,washer/dryer,0,2"))
    assert state(lab)[0] == {"washer_dryer": (0, 2)}


def test_off_and_none_are_never_appliances(lab, tmp_path):
    lab.register([Load("off"), Load("none"), Load("tv", state="idle")])
    import_files(lab, manifest(tmp_path / "in", "a.wav,off,0,1", "a.wav,kettle+none,1,2", "a.wav,idle,2,3"))
    import_files(lab, write(tmp_path / "t.csv", "recording,appliance,start_s,end_s\na,none,3,4\na,Off,4,5\n"))
    assert state(lab) == ({"kettle": (1, 2)}, [(0, 5000)])


def test_another_lab_refuses_them(lab, tmp_path):
    assert "line 3: 'washer/dryer' looks like a list" in refusal(
        lab, manifest(tmp_path / "in", "a.wav,none,0,1", "a.wav,washer/dryer,1,2")
    )
    with pytest.raises(InputError, match="'idle' is no appliance of this lab; if nothing is on, write none"):
        match_campaign(lab, Campaign.checked({"scenarios": [{"name": "one", "steps": ["fan", "idle"]}]}, ""))
    assert not Lab(lab).settings.appliances
