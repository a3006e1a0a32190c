"""A waveform's rate and the meaning of its columns, where the file leaves room for a wrong reading."""

import numpy as np
import pytest
from import_samples import imported, lines, refusal, switched, write
from nptdms import ChannelObject, TdmsWriter

V, A = (signal.round(2) for signal in switched(0.08, 5000))
T = np.arange(len(V)) / 5000
ROWS = lines("{:.4f},{},{}", T, V, A)


def sampled(rate, seconds, form, per_s=1, title="time"):
    volts, amperes = switched(seconds, rate)
    times = np.arange(len(volts)) / rate * per_s
    return f"{title},V,I\n" + lines(form + ",{:.1f},{:.2f}", times, volts, amperes)


@pytest.mark.parametrize("rate", [44_100, 44_000, 22_050, 15_360, 12_800, 16_384, 11_500, 30_000])
@pytest.mark.parametrize(("seconds", "form"), [(0.1, "{:.3f}"), (0.02, "{:.4f}"), (0.11, "{:.2e}")])
def test_coarse_times_give_the_true_rate(lab, tmp_path, rate, seconds, form):
    assert imported(lab, write(tmp_path / "a.csv", sampled(rate, seconds, form))).rate == rate


def test_regularly_doubled_steps_are_rounding_and_not_gaps(lab, tmp_path):
    result = imported(lab, write(tmp_path / "a.csv", sampled(96_000, 0.04, "{:.5f}")))
    assert (result.rate, len(result.segments)) == (96_000, 1)


def labview(steps, starts="0\t0", times=""):
    head = (
        f"Channels\t2\t\nX0\t{starts}\t\nDelta_X\t{steps}\t\n***End_of_Header***\nX_Value\tVoltage\tCurrent\tComment\n"
    )
    return head + lines(f"{times}\t{{1}}\t{{2}}", T, V, A)


def test_a_stated_step_with_too_few_digits_is_asked_about(lab, tmp_path):
    path = write(tmp_path / "a.lvm", labview("0.000023\t0.000023"))
    assert "44100 Hz; pass --sample-rate" in refusal(lab, path)
    assert imported(lab, path, sample_rate=44_100).rate == 44_100


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (labview("0.0002\t0.0004"), "different rates"),
        (labview("0.0002\t0.0001", times="{0:.4f}"), "different rates"),
        (labview("0.0002\t0.0002", starts="0\t0.005"), "different start times"),
        ("SampleRate,5000.0,2500.0\nMode,Normal,Normal\n" + lines(",{},{}", V, A), "different rates"),
        ("X_Value\ta\tX_Value\tb\n" + lines("{:.4f}\t{}\t{:.4f}\t{}", T, V, T + 0.005, A), "different start times"),
        ("t1,V,t2,I\n" + lines("{:.4f},{},{:.4f},{}", T, V, 2 * T, A), "different rates"),
        ("time_V (s),V,time_I (s),I\n" + lines("{:.4f},{},{:.4f},{}", T, V, 2 * T, A), "different rates"),
    ],
    ids=["no times", "one time column", "starts", "rates", "two time columns", "numbered times", "named times"],
)
def test_channels_with_unlike_time_bases_are_refused(lab, tmp_path, text, cause):
    assert cause in refusal(lab, write(tmp_path / "a.txt", text))


@pytest.mark.parametrize(
    ("rate", "per_s", "title", "unit"),
    [(500_000, 1e3, "time", "ms"), (1_000_000, 1e3, "X", "ms"), (10_000, 1 / 60, "Time (min)", "min")],
)
def test_a_time_in_another_unit_is_not_taken_for_seconds(lab, tmp_path, rate, per_s, title, unit):
    path = write(tmp_path / "a.csv", sampled(rate, 0.02, "{:.12g}", per_s, title))
    assert "--time-unit" in refusal(lab, path)
    assert imported(lab, path, time_unit=unit).rate == rate


def test_a_long_slow_waveform_in_seconds_needs_no_unit(lab, tmp_path):
    assert imported(lab, write(tmp_path / "a.csv", sampled(500, 8, "{:.3f}"))).rate == 500


def test_a_tdms_time_without_a_unit_is_asked_about(lab, tmp_path):
    with TdmsWriter(path := tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("g", name, data) for name, data in [("Time", T * 1e3), ("V", V)]])
    assert "--time-unit" in refusal(lab, path)
    assert imported(lab, path, time_unit="ms").rate == 5000


SECOND_HEADINGS = {
    "order": ("time,V,I\n", "time,I,V\n"),
    "numbered": ("x-axis,1,2\n", "x-axis,2,1\n"),
    "other channel": ("time,CH1,CH2\n", "time,CH1,CH3\n"),
    "unit in title": ("time,V,I (A)\n", "time,V,I (mA)\n"),
    "row of units": ("time,a,b\ns,V,A\n", "time,a,b\ns,V,mA\n"),
    "commented": ("# time,V,I\n", "# time,I,V\n"),
    "stated units": ("Vertical Units,V,A\nTIME,CH1,CH2\n", "Vertical Units,V,mA\nTIME,CH1,CH2\n"),
    "stated rate": ("# Sample rate: 5 kHz\ntime,V,I\n", "# Sample rate: 2 kHz\ntime,V,I\n"),
}


@pytest.mark.parametrize("change", SECOND_HEADINGS)
@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_a_second_heading_that_differs_is_refused_and_one_that_repeats_is_not(lab, tmp_path, change, delimiter):
    first, second = (text.replace(",", delimiter) for text in SECOND_HEADINGS[change])
    rows = ROWS.replace(",", delimiter)
    assert "split the file" in refusal(lab, write(tmp_path / "a.csv", first + rows + second + rows))
    np.testing.assert_allclose(imported(lab, write(tmp_path / "b.csv", 2 * (first + rows))).signals, np.tile([V, A], 2))


@pytest.mark.parametrize(
    ("first", "second"),
    [("# t u i", "# t i u"), ("t (s) u (V) i (A)", "t (s) i (A) u (V)"), ("% t u i", "% t i u")],
)
def test_a_second_heading_is_noticed_between_spaces(lab, tmp_path, first, second):
    rows = ROWS.replace(",", " ")
    assert "line 402" in refusal(lab, write(tmp_path / "a.txt", f"{first}\n{rows}{second}\n{rows}"))
    if first[0] != "%":
        assert imported(lab, write(tmp_path / "b.txt", f"{first}\n{rows}" * 2)).signals.shape == (2, 800)


def test_a_second_heading_in_a_power_log_is_refused(lab, tmp_path):
    times = 1_700_000_000 + np.arange(40)
    text = "time,aggregate,oven,fan\n" + lines("{},900,800,40", times)
    text += "time,aggregate,fan,oven\n" + lines("{},900,40,800", times + 40)
    assert "line 42" in refusal(lab, write(tmp_path / "a.csv", text))


def test_a_code_for_a_missing_sample_leaves_a_gap_unless_the_signal_reaches_it(lab, tmp_path):
    volts, milliamperes = np.where(np.arange(400) == 100, -9999, V), np.maximum(A * 4000, -9999).round()
    result = imported(lab, write(tmp_path / "a.csv", "t,V,I (mA)\n" + lines("{:.4f},{},{}", T, volts, milliamperes)))
    np.testing.assert_allclose(result.signals, np.delete([V, milliamperes / 1000], 100, 1), rtol=1e-6)


def test_a_file_of_one_long_line_is_refused(lab, tmp_path):
    assert "one row for each sample" in refusal(lab, write(tmp_path / "a.csv", "0.125," * 50_000))


@pytest.mark.parametrize("header", ["Time,Current,Voltage", "t,I,V"])
def test_a_second_header_in_other_words_is_not_advised_away(lab, tmp_path, header):
    path = write(tmp_path / "a.csv", f"time,V,I\n{ROWS}{header}\n" + lines("{:.4f},{},{}", T + 0.08, A, V))
    assert "split the file into two" in refusal(lab, path)
