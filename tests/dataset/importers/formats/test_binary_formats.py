import numpy as np
import pytest
from import_samples import imported, refusal, stored, switched, write_audio
from nptdms import ChannelObject, TdmsFile, TdmsWriter

from nilmlab.daq import Recording, read_cycles
from nilmlab.dataset import import_files
from nilmlab.schemas import ImportOptions

V, A = switched(2, 4000)


@pytest.mark.parametrize(("name", "bits"), [("a.wav", 16), ("a.flac", 24), ("a.wav", 32)])
def test_audio_keeps_its_codes(lab, tmp_path, name, bits):
    codes = np.array([-(2 ** (bits - 1)), -1, 0, 1, 2 ** (bits - 1) - 1])
    path = write_audio(tmp_path / name, (codes << (32 - bits)).astype(np.int32), subtype=f"PCM_{bits}")
    result = imported(lab, path)
    assert result.codes.tolist() == [codes.tolist()]
    assert result.channels[0].code_range == (codes[0], codes[-1])
    assert result.signals[0, 0] == -1


def write_tdms(path, *channels):
    with TdmsWriter(path) as writer:
        writer.write_segment([ChannelObject(*channel) for channel in channels])
    return path


@pytest.mark.parametrize("suffix", ["wav", "flac", "tdms", "npy"])
@pytest.mark.parametrize("share", [0, 0.003, 0.6])
def test_a_cut_file_is_refused(lab, tmp_path, suffix, share):
    path = tmp_path / f"a.{suffix}"
    if suffix == "npy":
        np.save(path, V)
    elif suffix == "tdms":
        write_tdms(path, ("g", "V", V))
    else:
        write_audio(path, V / 400, A / 10)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert path.name in refusal(lab, path, sample_rate=4000)
    assert not lab.recording_paths()


def test_tdms_gives_rate_start_and_units(lab, tmp_path):
    timing = {"wf_increment": 1 / 4000, "wf_start_time": np.datetime64("2024-01-01T00:00:00")}
    channels = [
        ("g", "ai0", V, timing | {"unit_string": "Volts"}),
        ("g", "ai1", A * 1e3, timing | {"unit_string": "mA"}),
    ]
    result = imported(lab, write_tdms(tmp_path / "a.tdms", *channels))
    assert (result.rate, result.segments[0].start_ns) == (4000, 1_704_067_200 * 10**9)
    assert [channel.quantity for channel in result.channels] == ["voltage", "current"]
    np.testing.assert_allclose(result.signals, [V, A], rtol=1e-6)


def test_tdms_asks_for_the_group_and_the_rate(lab, tmp_path):
    path = write_tdms(tmp_path / "a.tdms", ("one", "V", V), ("two", "Time", np.arange(8000) / 4000), ("two", "I", A))
    assert "--group" in refusal(lab, path)
    assert "--sample-rate" in refusal(lab, path, group="one")
    assert imported(lab, path, group="one", sample_rate=10).names == ["V"]
    assert imported(lab, path, group="2").rate == 4000


@pytest.mark.parametrize(("name", "rate"), [("raw1", 50_000), ("raw_timestamps", 1000), ("Digital_Input", 2000)])
def test_real_tdms_agrees_with_nptdms(lab, real_data, name, rate):
    path = real_data / "instrument_exports" / "labview_tdms" / f"{name}.tdms"
    result = imported(lab, path)
    assert result.rate == rate
    expected = [channel[:] for channel in TdmsFile.read(path).groups()[0].channels()]
    np.testing.assert_allclose(result.signals, expected, rtol=1e-6)


def test_an_array_is_a_waveform_but_never_a_pickle(lab, tmp_path):
    np.save(tmp_path / "a.npy", np.column_stack([V, A]))
    np.testing.assert_allclose(imported(lab, tmp_path / "a.npy", sample_rate=4000).signals, [V, A], rtol=1e-6)
    np.save(tmp_path / "b.npy", np.array([{}]))
    assert "not a NumPy array" in refusal(lab, tmp_path / "b.npy")


def test_cycles_become_labelled_switchings_and_pairs_stay_together(lab, tmp_path):
    (folder := tmp_path / "set").mkdir()
    sine = np.sqrt(2) * np.sin(2 * np.pi * np.arange(100) / 100)
    arrays = {"voltage": [120 * sine] * 3, "current": np.outer([1, 2, 3], sine), "labels": [4, 4, 7]}
    for name, array in (arrays | {"on_events": [1, 0, 1]}).items():
        np.save(folder / f"{name}.npy", array)
    assert "label 7" in refusal(lab, folder, classes="4=fan")
    import_files(lab, folder, options=ImportOptions(classes="4=fan,7=kettle"))
    assert [path.stem for path in lab.recording_paths()] == ["set_0", "set_2"]
    assert stored(lab, "set_2").spans == {"kettle": pytest.approx((6 / 60, 20 / 60))}
    with Recording(lab.recording_path("set_0")) as recording:
        assert set(read_cycles(recording).active_w[:, 0].round()) == {0, 120, 240}
