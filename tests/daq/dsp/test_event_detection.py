import numpy as np
import pytest
from signals import CHANNELS, CURRENTS, add_recording, add_signals, mains_angle, wave

from nilmlab.daq import Recording, new_recording
from nilmlab.daq.dsp.event_detection import detect_events
from nilmlab.schemas import RecordingHeader

RATE = 11_500
ANGLE = mains_angle(12)
TIME = np.arange(len(ANGLE)) / RATE


def switchings_of(lab, current, voltage=None, **label_fields):
    noise = np.random.default_rng(0).normal(0, 0.003, len(ANGLE))
    voltage = wave({1: (220, 0)}, ANGLE) if voltage is None else voltage
    with Recording(add_signals(lab, "r", [voltage, current + noise], **label_fields)) as recording:
        return detect_events(recording)


def test_each_event_is_timed_within_a_quarter_cycle_and_has_its_power(lab):
    path = add_recording(lab, "r", [("kettle", 2.003, 8.011), ("fan", 4.507, 10.2)], 12)
    with Recording(path) as recording:
        found = detect_events(recording)
    fan_w, fan_var = 88 * np.cos(0.7), 88 * np.sin(0.7)
    assert [each.sample / RATE for each in found] == pytest.approx([2.003, 4.507, 8.011, 10.2], abs=0.005)
    assert [each.delta_w for each in found] == pytest.approx([1760, fan_w, -1760, -fan_w], abs=1)
    assert [each.delta_var for each in found] == pytest.approx([0, fan_var, 0, -fan_var], abs=1)


def test_an_inrush_and_its_delayed_ramp_are_one_event_at_the_inrush(lab):
    current = wave(CURRENTS["laptop"], ANGLE) * np.clip((TIME - 6) / 0.1, 0, 1)
    current[4 * RATE + 20 : 4 * RATE + 30] += 20
    (found,) = switchings_of(lab, current)
    assert found.sample == pytest.approx(4 * RATE + 20, abs=5)
    assert found.delta_w == pytest.approx(55 * np.cos(0.2), abs=1)


def test_a_motor_counts_with_its_running_current(lab):
    (found,) = switchings_of(lab, wave(CURRENTS["fan"], ANGLE) * np.select([TIME > 5, TIME > 4], [1, 6]))
    assert (found.sample / RATE, found.delta_w) == pytest.approx((4, 88 * np.cos(0.7)), rel=0.01)


def test_a_voltage_dip_a_spike_and_lost_samples_are_no_events(lab):
    voltage = wave({1: (220, 0)}, ANGLE) * np.where(TIME > 5, 0.95, 1)
    current = voltage / 27
    current[3 * RATE] += 30
    current[8 * RATE : 8 * RATE + 500] = np.nan
    assert switchings_of(lab, current, voltage) == []


@pytest.mark.parametrize(("polarity", "watts"), [("auto", 66), ("normal", -66)])
def test_a_reversed_clamp_is_inverted_unless_the_user_says_otherwise(lab, polarity, watts):
    (found,) = switchings_of(lab, -wave(CURRENTS["lamp"], ANGLE) * (TIME > 5), polarity=polarity)
    assert found.delta_w == pytest.approx(watts, abs=1)


@pytest.mark.parametrize("ramp_s", [1, 3, 6])
def test_a_soft_start_is_one_event_where_it_begins_with_its_whole_power(lab, ramp_s):
    (found,) = switchings_of(lab, wave(CURRENTS["kettle"], ANGLE) * np.clip((TIME - 3.2) / ramp_s, 0, 1))
    assert found.sample / RATE == pytest.approx(3.2, abs=0.3)
    assert found.delta_w == pytest.approx(1760, rel=0.01)


def test_a_load_that_warms_up_is_no_soft_stop(lab):
    assert switchings_of(lab, wave(CURRENTS["kettle"], ANGLE) * np.interp(TIME, [4, 7], [1, 0.95])) == []


def test_a_charger_that_takes_on_its_load_in_stages_is_one_event(lab):
    (found,) = switchings_of(
        lab, wave(CURRENTS["laptop"], ANGLE) * np.select([TIME > 6, TIME > 5, TIME > 4], [1, 0.4, 0.05])
    )
    assert (found.sample / RATE, found.delta_w) == pytest.approx((4, 55 * np.cos(0.2)), rel=0.01)


def test_a_knob_that_passes_its_lower_setting_is_one_event(lab):
    (found,) = switchings_of(lab, wave(CURRENTS["lamp"], ANGLE) * np.select([TIME > 4.25, TIME > 4], [1, 0.6]))
    assert (found.sample / RATE, found.delta_w) == pytest.approx((4, 66), rel=0.01)


@pytest.mark.parametrize(("running_a", "added_a", "count"), [(8, 0.1, 0), (0, 0.015, 0), (0, 0.1, 1), (8, 1, 1)])
def test_a_change_without_power_counts_only_if_it_is_large(lab, running_a, added_a, count):
    current = wave({1: (running_a, 0)}, ANGLE) + wave({1: (added_a, np.pi / 2)}, ANGLE) * (TIME > 5)
    assert len(switchings_of(lab, current)) == count


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("absurd", [np.inf, 9.9e37])
def test_an_overrange_marker_hides_no_event(lab, absurd):
    current = wave(CURRENTS["lamp"], ANGLE) * (TIME > 5)
    current[2 * RATE] = absurd
    assert [each.sample / RATE for each in switchings_of(lab, current)] == pytest.approx([5], abs=0.005)


@pytest.mark.parametrize(("inrush", "decay_s"), [(0.2, 0.02), (1.5, 0.06), (5, 0.06), (1, 0.5)])
def test_an_inrush_that_decays_from_the_first_sample_is_no_event_and_hides_none(lab, inrush, decay_s):
    current = wave(CURRENTS["kettle"], ANGLE) * (1 + inrush * np.exp(-TIME / decay_s)) * (TIME < 9)
    (found,) = switchings_of(lab, current)
    assert (found.sample / RATE, found.delta_w) == pytest.approx((9, -1760), rel=0.01)


@pytest.mark.parametrize("held_s", [0.1, 0.3, 1.5])
def test_a_starting_current_that_holds_and_then_decays_within_a_few_cycles_is_no_event(lab, held_s):
    envelope = 0.25 + np.exp(-np.maximum(TIME - held_s, 0) / 0.04)
    assert switchings_of(lab, wave(CURRENTS["kettle"], ANGLE) * envelope) == []


def test_short_captures_that_each_begin_at_a_switch_on_have_no_events(lab):
    angle = mains_angle(0.4)
    current = wave(CURRENTS["kettle"], angle) * (1 + 2 * np.exp(-TIME[: len(angle)] / 0.05))
    with new_recording(lab, "r", RecordingHeader(sample_rate_hz=RATE, channels=CHANNELS, dtype="float32")) as writer:
        for second in (1, 2, 3):
            writer.append(np.float32([wave({1: (220, 0)}, angle), current]), second * 10**9)
    with Recording(writer.path) as recording:
        assert (len(recording.segments), detect_events(recording)) == (3, [])


@pytest.mark.parametrize(("at_s", "before", "after"), [(0.04, 0, 1), (0.08, 1, 0), (0.08, 1, 0.5), (1, 1, 0.5)])
def test_a_true_event_just_after_the_start_is_found(lab, at_s, before, after):
    (found,) = switchings_of(lab, wave(CURRENTS["kettle"], ANGLE) * np.where(at_s > TIME, before, after))
    assert found.delta_w == pytest.approx(1760 * (after - before), rel=0.01)
