import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import colormaps
from PIL import Image, ImageDraw
from signals import CURRENTS, wave

from nilmlab.dataset.features.harmonics import phasors
from nilmlab.dataset.features.raster import draw_lines
from nilmlab.dataset.features.spectrum import spectrum_image
from nilmlab.dataset.features.vi_trajectory import colour_vi_image, jet, vi_image

ANGLE = 2 * np.pi * np.arange(920).reshape(1, 1, 4, 230) / 230


def cycles(harmonics):
    return wave(harmonics, ANGLE).astype(np.float32)


VOLTAGE = cycles({1: (220, 0)})
PIXEL = st.integers(0, 31)


@given(PIXEL, PIXEL, PIXEL, PIXEL)
def test_a_line_has_pillows_pixels_but_for_exact_ties(x0, y0, x1, y1):
    picture = Image.new("1", (32, 32))
    ImageDraw.Draw(picture).line([(x0, 31 - y0), (x1, 31 - y1)], 1)
    ours = draw_lines((np.array([[x0, x1]]) + 0.5) / 32, (np.array([[y0, y1]]) + 0.5) / 32, 32)[0, 0] > 0
    assert ours.sum() == np.sum(picture)
    assert (ours & ~np.array(picture)).sum() <= np.gcd(x1 - x0, y1 - y0)


def test_points_outside_the_image_or_not_finite_stay_at_its_edge():
    image = draw_lines(np.array([[-5, np.nan, np.inf, 7]]), np.array([[9, 9, 9, 9]]), 8)[0, 0]
    assert image[0].all()
    assert not image[1:].any()


def test_the_colours_are_matplotlibs_jet():
    values = np.linspace(0, 1, 301)
    np.testing.assert_allclose(jet(values), colormaps["jet"](values)[:, :3], atol=1e-6)


def test_a_resistor_draws_the_diagonal_and_an_inductor_a_circle():
    np.testing.assert_array_equal(vi_image(VOLTAGE, VOLTAGE / 32, 64)[0, 0], np.eye(64)[::-1])
    rows, columns = np.nonzero(vi_image(VOLTAGE, cycles({1: (1, np.pi / 2)}), 64)[0, 0])
    np.testing.assert_allclose(np.hypot(rows - 31.5, columns - 31.5), 32, atol=1)


def test_only_the_fixed_scale_tells_a_kettle_from_a_lamp():
    kettle, lamp = VOLTAGE / 32, VOLTAGE / 1024
    np.testing.assert_array_equal(*(colour_vi_image(VOLTAGE, load, 64, "sample") for load in (kettle, lamp)))
    for load, ohms in ((kettle, 32), (lamp, 1024)):
        peak_colour = colormaps["jet"](np.log10(2 * 220**2 / ohms) / 4)[:3]
        np.testing.assert_allclose(colour_vi_image(VOLTAGE, load, 64)[0, :, 0, -1], peak_colour, atol=0.03)


def test_the_spectrum_puts_each_harmonic_at_its_frequency_and_amperes():
    image = spectrum_image(cycles({1: (10, 0), 5: (0.1, 1)}), 120)[0, 0]
    tops = 120 - image.argmax(0)
    # 3 pixels for each of 40 harmonics, and 20 for each of the 6 decades above 0.1 mA.
    assert (tops[2:5].max(), tops[14:17].max()) == pytest.approx((100, 60), abs=1)
    assert tops[20:].max() == 1


def test_each_phase_has_its_own_channels():
    voltage, current = (
        np.repeat(VOLTAGE, 3, 1),
        np.hstack([cycles(CURRENTS[name]) for name in ("fan", "lamp", "laptop")]),
    )
    np.testing.assert_array_equal(colour_vi_image(voltage, current)[:, 6:], colour_vi_image(VOLTAGE, current[:, 2:]))


def test_phasors_are_rms_with_lag_as_a_negative_angle():
    found = phasors(cycles({1: (2, 0.5), 3: (0.3, -1)}) + 0.1, 4)[0, 0, 0]
    np.testing.assert_allclose(found, [0.1, 2 * np.exp(-0.5j), 0, 0.3 * np.exp(1j), 0], atol=1e-5)
