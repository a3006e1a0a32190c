import runpy
from pathlib import Path

import numpy as np
import pytest
import pywt
import soundfile
from signals import CURRENTS, add_recording, wave

from nilmlab.daq import Recording, cycle_edges, resample_cycles
from nilmlab.dataset import SampleSet, build, iter_windows
from nilmlab.dataset.denoising import denoise
from nilmlab.dataset.preprocessing.wavelets import filter_bank
from nilmlab.schemas.recipe import Recipe

ANGLE = np.arange(2300).reshape(10, 230) * 2 * np.pi / 230


@pytest.mark.parametrize("number", [0, 5, 10, 15])
def test_the_transform_is_pywavelets(number):
    signal, bank = np.random.default_rng(0).normal(size=2300).astype("f4"), filter_bank(10, 230)
    ours = np.split(bank.transform(np.fft.rfft([signal]))[0], bank.edges[1:])[number]
    scale = 230 / bank.harmonics[number]
    # PyWavelets pads with zeros, so it is given the periodic signal three times over.
    theirs = pywt.cwt(np.tile(signal, 3), [scale], "cmor2.0-1.0", method="fft", precision=16)[0][0]

    def distance(lag):
        positions = np.arange(-2300, 4600) + lag
        baseband = theirs * np.exp(-2j * np.pi * bank.bands[number, 0] * positions / 2300)
        expected = np.interp(np.arange(len(ours)) * 2300 / len(ours), positions, baseband)
        return np.linalg.norm(ours / np.linalg.norm(ours) - expected / np.linalg.norm(expected))

    # It centres each wavelet on a whole sample, which puts it off by a fraction of one.
    assert min(map(distance, np.linspace(-1, 1, 101))) < 0.02


@pytest.mark.parametrize(("cycles", "points"), [(10, 230), (1, 230), (3, 33), (2, 1000)])
def test_the_inverse_restores_all_from_the_fundamental_up(cycles, points):
    spectra = np.fft.rfft(np.random.default_rng(0).normal(size=(1, cycles * points)).astype("f4"))
    bank = filter_bank(cycles, points)
    restored = bank.invert_below(bank.transform(spectra), np.full((1, 24), np.inf, "f4"))
    assert restored[:, cycles:] == pytest.approx(spectra[:, cycles:], rel=1e-4)


@pytest.mark.parametrize("cycles", [1, 2, 10])
def test_a_clean_signal_comes_back_unchanged(cycles):
    pulses = np.sign(np.sin(ANGLE)) * np.maximum(np.abs(np.sin(ANGLE)) - 0.9, 0) * 10
    varying = np.sin(ANGLE) * np.random.default_rng(0).uniform(0.5, 1.5, (10, 1))
    half_wave = np.maximum(np.sin(ANGLE), 0)
    clean = np.array([wave(CURRENTS["laptop"], ANGLE), pulses, varying, half_wave, 0 * ANGLE], np.float32)[:, :cycles]
    assert np.abs(denoise(clean) - clean).max() < 0.003


@pytest.mark.parametrize("rate", [11_500, 6400])
def test_every_simulated_appliance_gains_6_db_with_its_power_kept(rate):
    qualities = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "denoising_quality.py"))["qualities"]
    found = list(qualities(rate, windows=10))
    assert len({quality.load.appliance for quality in found}) == 15
    assert min(quality.least_gain_db for quality in found) > 6
    assert max(quality.power_bias for quality in found) < 0.01
    assert min(quality.clean_db for quality in found) > 40


def test_harmonics_just_above_the_noise_keep_their_size():
    noise, orders = np.random.default_rng(0).normal(0, 0.1, (400, 10, 230)), np.arange(3, 50, 2)
    floor_a = 0.1 * np.sqrt(2 / 2300)
    clean = wave({1: (1, 0)} | {order: (2 * floor_a, order) for order in orders}, ANGLE)
    kept = np.fft.rfft(denoise((clean + noise).astype(np.float32)).mean((0, 1))) / np.fft.rfft(
        (clean + noise).mean((0, 1))
    )
    assert np.abs(kept[orders] - 1).max() < 0.05


def test_a_pulse_in_one_cycle_stays_there():
    clean = np.sin(ANGLE)
    clean[4, 50:62] += np.hanning(12)
    denoised = denoise((clean + np.random.default_rng(0).normal(0, 0.03, clean.shape)).astype(np.float32))
    assert (denoised - np.sin(ANGLE))[:, 55] == pytest.approx([0, 0, 0, 0, 0.98, 0, 0, 0, 0, 0], abs=0.08)


@pytest.mark.parametrize("name", ["desktop_10", "induction_cooker_10"])
def test_real_changes_from_cycle_to_cycle_are_kept(real_data, name):
    signals, rate = soundfile.read(real_data / "hfhad_c" / f"{name}.flac", dtype="float32")
    edges = cycle_edges(signals[:, 0].copy(), rate)[:141]
    raw = resample_cycles(signals[:, 1].copy(), edges[:-1], edges[1:], 230).reshape(14, 10, 230)
    before, after = ((cycles * np.sin(ANGLE)).mean(-1) for cycles in (raw, denoise(raw)))
    before, after = (active - active.mean(1, keepdims=True) for active in (before, after))
    assert (before * after).sum() / (before**2).sum() > 0.9


def test_the_default_filters_are_the_gaussians_that_stored_sets_were_denoised_with():
    bank = filter_bank(10, 230)
    deviations = (np.arange(1151) / (10 * bank.harmonics[:, None]) - 1) * 2 * np.pi
    expected = np.exp(-(deviations**2) / 2) * (np.abs(deviations) < 3.3)
    assert bank.responses == pytest.approx(expected / np.linalg.norm(expected, axis=1, keepdims=True), abs=1e-6)


@pytest.mark.parametrize("wavelet", ["morl", "mexh", "gaus8", "cgau4", "cmor1.5-1.0", "shan1.0-1.0", "fbsp2-1.0-1.0"])
def test_each_family_of_wavelets_denoises(wavelet):
    clean = wave(CURRENTS["laptop"], ANGLE)
    noisy = clean + np.random.default_rng(0).normal(0, 0.05, clean.shape)
    assert (denoise(noisy, wavelet) - clean).std() < 0.025
    assert np.abs(denoise(noisy, wavelet) - denoise(noisy)).max() > 1e-3


def test_building_and_predicting_use_the_recipes_wavelet(lab, tmp_path):
    path = add_recording(lab, "fan", [("fan", 0, 2)], 2)
    currents = []
    for name, recipe in {"raw": Recipe(denoise=False), "mexh": Recipe(wavelet="mexh")}.items():
        build(lab, tmp_path / f"{name}.h5", recipe.replace(split={"by": "none"}))
        with SampleSet(tmp_path / f"{name}.h5") as samples, Recording(path) as recording:
            currents.append(np.concatenate([samples.read().current, next(iter_windows(recording, recipe)).current]))
    assert currents[1] == pytest.approx(denoise(currents[0], "mexh"), abs=1e-5)
    assert currents[1] != pytest.approx(denoise(currents[0]), abs=1e-5)


@pytest.mark.parametrize(
    ("wavelet", "reason"),
    [("db4", "not a continuous"), ("cmor", "not a continuous"), ("cmor20-1", "narrow"), ("cmor0.1-1", "wide")],
)
def test_an_unknown_or_unsuitable_wavelet_is_refused_by_name(lab, tmp_path, cli, wavelet, reason):
    add_recording(lab, "fan", [("fan", 0, 2)], 2)
    (tmp_path / "recipe.toml").write_text(f'wavelet = "{wavelet}"\nsplit.by = "none"')
    message = cli.refusal("build", lab.root, "-o", tmp_path / "set.h5", "--recipe", tmp_path / "recipe.toml")
    assert wavelet in message
    assert reason in message
    assert not (tmp_path / "set.h5").exists()
