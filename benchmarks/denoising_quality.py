"""How much denoising gains and what it costs in bias, on every simulated appliance in every state.

python benchmarks/denoising_quality.py
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nilmlab.daq import measure_cycles, to_signals
from nilmlab.daq.dsp.cycles import Mains
from nilmlab.daq.simulation import Bench
from nilmlab.daq.storage.reader import Signals
from nilmlab.dataset.denoising import denoise
from nilmlab.dataset.preprocessing.alignment import align
from nilmlab.schemas import Load
from nilmlab.schemas.simulator import SimulatedSettings

CYCLES, POINTS = 10, 230
NOISE_DB = (10, 20, 30)
MAINS = Mains((0,), (1,))


class Quality(NamedTuple):
    load: Load
    gain_db: float
    """The mean over the noise levels."""
    least_gain_db: float
    power_bias: float
    harmonic_bias: float
    """The worst of the harmonics that stand 6 dB above the noise in one window's spectrum."""
    clean_db: float
    """How far below a clean signal the change to it lies."""


def qualities(sample_rate_hz: float, windows: int) -> Iterator[Quality]:
    settings = SimulatedSettings(sample_rate_hz=sample_rate_hz, noise=0, thermostat_speed=0)
    bench, random = Bench(settings), np.random.default_rng(0)
    for load in bench.loads:
        bench.switch(load, True)
        bench.render(round(4 * sample_rate_hz))
        signals = to_signals(bench.render(round((windows + 1) * 0.2 * sample_rate_hz)), bench.header.channels)
        bench.switch(load, False)
        yield _quality(load, signals, bench, random)


def _quality(load: Load, signals: Signals, bench: Bench, random: np.random.Generator) -> Quality:
    channels, rate = bench.header.channels, bench.header.sample_rate_hz
    edges = measure_cycles(signals, channels, MAINS, rate).start[::CYCLES]

    def aligned(values: Signals) -> Signals:
        return align(values, channels, MAINS, rate, (edges[:-1], edges[1:]), (CYCLES, POINTS))[:, :, 0]

    clean = aligned(signals)
    gains, power, harmonics = [], [], []
    for noise_db in NOISE_DB:
        noise = random.normal(size=signals.shape) * signals.std(1, keepdims=True) * 10 ** (-noise_db / 20)
        noisy = aligned((signals + noise).astype(np.float32))
        denoised = denoise(noisy)
        gains.append(_db((noisy - clean)[:, 1], (denoised - clean)[:, 1]))
        # Against the noisy signal, whose mean is the truth but for chance, which cancels.
        power.append((denoised.prod(1).mean() - noisy.prod(1).mean()) / clean.prod(1).mean())
        true, before, after = (np.fft.rfft(values[:, 1].mean(1))[:, 1:50] for values in (clean, noisy, denoised))
        standing = np.abs(true).mean(0) > 2 * np.sqrt((np.abs(before - true) ** 2).mean())
        along_truth = ((after - before) * true.conj()).real.sum(0) / (np.abs(true) ** 2).sum(0)
        harmonics.append(np.abs(along_truth[standing]).max())
    change_db = _db(clean[:, 1], (denoise(clean) - clean)[:, 1])
    return Quality(load, float(np.mean(gains)), min(gains), np.abs(power).max(), max(harmonics), change_db)


def _db(signal: Signals, other: Signals) -> float:
    return float(10 * np.log10((signal**2).mean() / (other**2).mean()))


if __name__ == "__main__":
    for rate_hz in (11_500, 6400):
        print(f"{rate_hz} Hz{'gain dB':>44}  least dB  power %  harmonic %  clean dB")
        for load, gain, least, power, harmonic, clean in qualities(rate_hz, windows=100):
            print(f"{load!s:44}{gain:8.1f}{least:10.1f}{100 * power:9.2f}{100 * harmonic:12.1f}{clean:10.1f}")
