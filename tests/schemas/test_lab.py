import pytest

from nilmlab.schemas import InputError, Lab, LabSettings, Load, parse_loads


def test_loads_are_read_as_people_write_them():
    assert parse_loads(" fan #2: speed_1 + 水壶") == (Load("fan", "2", "speed_1"), Load("水壶"))
    assert parse_loads("None") == ()
    with pytest.raises(InputError, match="lacks an appliance"):
        parse_loads("fan+")


@pytest.mark.parametrize("idle", ["off", "OFF", "idle", "Nothing", "no load", "no_load", "all off", "空载", "fan:off"])
def test_no_word_for_idle_becomes_an_appliance(idle):
    assert parse_loads(idle) == ()
    assert parse_loads(f"kettle + {idle}") == (Load("kettle"),)


@pytest.mark.parametrize(
    "text", ["fan & tv", "fan&tv", "fan AND tv", "fan, tv", "fan;tv", "fan/tv", "fan|tv", "fan#2 & tv", "fan:low, tv"]
)
def test_a_list_without_plus_signs_is_refused(text):
    with pytest.raises(InputError, match="join appliances with"):
        parse_loads(text)


@pytest.mark.parametrize("name", ["A/C", "B&O radio", "AC/DC adapter", "office lamp", "sander", "cut-off saw"])
def test_a_name_that_only_resembles_a_list_or_idle_is_one_appliance(name):
    assert parse_loads(f"{name}:hot/high") == (Load(name, "1", "hot/high"),)


def test_registering_adds_only_what_is_new_in_any_letter_case(lab):
    first = lab.register([Load("Fan", "1", "low")])
    again = Lab(lab).register([Load("fan", "1", "LOW"), Load("fan", "2", "high")])
    assert again[Load("fan", "1", "LOW")] == first[Load("Fan", "1", "low")]
    (fan,) = Lab(lab).settings.appliances
    assert ([unit.name for unit in fan.units], [state.name for state in fan.states]) == (["1", "2"], ["low", "high"])


def test_ids_outlive_a_rename_and_are_never_shared(lab):
    (old,) = lab.register([Load("fan")]).values()
    lab.settings_file.update(
        lambda settings: settings.replace(appliances=[settings.appliances[0].replace(name="风扇")])
    )
    (new,) = lab.register([Load("fan")]).values()
    assert (lab.settings.load_of(*old), lab.settings.load_of(*new)) == (Load("风扇"), Load("fan"))


def test_an_unknown_appliance_is_named_with_the_known_ones(lab):
    lab.register([Load("kettle")])
    with pytest.raises(InputError, match=r"no appliance 'kettel'.*\(kettle\)"):
        lab.settings.ids_of(Load("kettel"))


def test_a_taken_name_gets_a_suffix_and_no_name_leaves_the_lab(lab):
    lab.recording_path("a").touch()
    with lab.claim_recording("a") as second, lab.claim_recording("a") as third, lab.claim_recording("../x") as odd:
        assert (second.stem, third.stem) == ("a_2", "a_3")
        assert odd.parent == lab.recordings_folder
        odd.touch()
    assert odd in lab.recording_paths()


def test_lab_toml_as_notepad_saves_it(tmp_path):
    (tmp_path / "lab.toml").write_bytes('\ufeff[[appliances]]\r\nname = "水壶"\r\n'.encode())
    assert Lab(tmp_path).settings.ids_of(Load("水壶")) == ("水壶#1", "on")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("[grid", "not valid UTF-8 TOML"),
        ("format_version = 2\nnovelty = 1", "format version 2"),
        ("[grid]\nVoltage_V = 230", "'grid Voltage_V' is not a known setting"),
        ("[grid]\nfrequency_hz = 5000", "less than or equal to 65"),
        ("[[appliances]]\nname = 'a'\n[[appliances]]\nname = 'A'", "'a' occurs twice"),
    ],
)
def test_a_faulty_lab_toml_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "lab.toml").write_text(text)
    with pytest.raises(InputError, match=f"lab.toml.*{cause}"):
        LabSettings.load(tmp_path / "lab.toml")


def test_an_accent_is_the_same_however_it_is_stored(lab):
    ids = lab.register([Load("caf\u00e9"), Load("cafe\u0301")])
    assert len(set(ids.values())) == 1


def test_off_cannot_become_a_state(lab):
    with pytest.raises(InputError, match="'off' is no state"):
        lab.register([Load("kettle", state="Off")])
