from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilmlab.dataset.features.power import centred_power, power_levels, rolling_statistics, views
from nilmlab.dataset.preprocessing.status import apply_min_durations, status_of
from nilmlab.schemas.low_rate import LowRate, StatusRule


def status_text(text, min_off_s, min_on_s, step_s=60):
    """`#` is above the threshold, `.` is below it, and a space has no reading."""
    steps = np.flatnonzero([mark != " " for mark in text])
    above = np.array([text[step] == "#" for step in steps])
    status = iter(status_of(steps, above, StatusRule(min_off_s=min_off_s, min_on_s=min_on_s), step_s))
    return "".join(mark if mark == " " else {0: ".", 1: "#", 255: "?"}[next(status)] for mark in text)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (".##..##...####.", ".######...####."),  # A pause of just the minimum is bridged, before runs are judged.
        ("..###...####...", "........####..."),  # A run of just the minimum is removed.
        (".##.  ##...", "....  ??..."),
        (".##  ##....", ".##  ##...."),
        ("##.....  #.", "??.....  ?."),
        (".....", "....."),
    ],
)
def test_short_pauses_are_bridged_then_short_runs_removed_and_gaps_stay_unknown(text, wanted):
    assert status_text(text, 120, 180) == wanted


def test_the_durations_are_seconds_at_any_step():
    assert status_text(".###.", 0, 120, step_s=60) == ".###."
    assert status_text(".###.", 0, 120, step_s=30) == "....."


@given(st.text("#.", max_size=40), st.integers(0, 4), st.integers(0, 4))
def test_the_rule_agrees_with_a_plain_one(inner, pause, blip):
    def runs(text):
        return ["".join(run) for _, run in groupby(text)]

    text = "." * 5 + inner + "." * 5
    bridged = "".join("#" * len(run) if len(run) <= pause else run for run in runs(text))
    wanted = "".join("." * len(run) if len(run) <= blip else run for run in runs(bridged))
    assert status_text(text, 60 * pause, 60 * blip) == wanted


def test_predictions_are_tidied_within_a_sample_and_kept_where_its_edge_cuts_them():
    recipe = LowRate(step_s=60, rules={"washer": StatusRule(min_off_s=600, min_on_s=120)})
    above = np.array([[[0, 1, 0, 0, 0]], [[0, 0, 0, 0, 1]], [[0, 1, 0, 1, 0]]], bool)
    assert apply_min_durations(above, ["washer"], recipe)[:, 0].tolist() == [[0] * 5, [0, 0, 0, 0, 1], [0, 1, 1, 1, 0]]


def test_the_published_input_is_power_less_its_mean_over_2000_watts():
    assert centred_power(np.float32([[1000, 3000, np.nan, 5000]])).tolist() == [[[-1, 0, 0, 1]]]


def test_levels_do_not_depend_on_the_base_load_and_mark_gaps():
    watts = np.float32([[0, 0, 50, 2000, np.nan, 0]])
    levels = power_levels(watts + 300)[0]
    assert levels[0].tolist() == pytest.approx([0, 0, 0.025, 1, 0, 0])
    assert levels[1, 2] == pytest.approx(np.log(1 + 2**0.5) / 2)
    assert levels[3].tolist() == [0, 0, 0, 0, 1, 0]
    assert np.array_equal(levels, power_levels(watts)[0])


def test_views_are_centred_on_the_targets():
    steps = np.arange(-255, 480 + 255, dtype=np.float32)[None]
    assert views(steps, False)[0, :, [0, -1]].tolist() == [[-15], [494]]
    assert views(steps, True)[0, :, 0].tolist() == [-255, -135, -15, 105, 225]
    assert views(steps[:, 240:-240], True).shape == (1, 1, 510)


def test_rolling_statistics_line_up_with_the_targets():
    watts = np.zeros((1, 990), np.float32)
    watts[0, 255 + 100] = 2000
    statistics = rolling_statistics(watts)[0]
    assert len(statistics) == 480
    assert np.flatnonzero(statistics[:, 0]).tolist() == [100]
