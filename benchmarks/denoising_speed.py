"""Denoising plus both 128 x 128 images, beside PyWavelets, Matplotlib and Pillow, on one core.

python benchmarks/denoising_speed.py
"""

import time
from collections.abc import Callable

import numpy as np
import pywt
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from PIL import Image
from threadpoolctl import threadpool_limits

from nilmlab.daq import measure_cycles, to_signals
from nilmlab.daq.dsp.cycles import Mains
from nilmlab.daq.simulation import Bench
from nilmlab.daq.storage.reader import Signals
from nilmlab.dataset.denoising import denoise
from nilmlab.dataset.features.spectrum import spectrum_image
from nilmlab.dataset.features.vi_trajectory import colour_vi_image
from nilmlab.dataset.preprocessing.alignment import align
from nilmlab.schemas.simulator import SimulatedSettings

SCALES = np.geomspace(2, 400, 48)
BATCH = 32


def simulated_samples() -> Signals:
    """Return (samples, 2, 1, 10, 230), of every appliance in every state."""
    bench, mains, parts = Bench(SimulatedSettings(thermostat_speed=0)), Mains((0,), (1,)), []
    channels, rate = bench.header.channels, bench.header.sample_rate_hz
    for load in bench.loads:
        bench.switch(load, True)
        signals = to_signals(bench.render(round(5 * rate)), channels)[:, round(3 * rate) :]
        bench.switch(load, False)
        edges = measure_cycles(signals, channels, mains, rate).start[::10]
        parts.append(align(signals, channels, mains, rate, (edges[:-1], edges[1:]), (10, 230)))
    return np.concatenate(parts)


def ours(samples: Signals) -> None:
    for first in range(0, len(samples), BATCH):
        voltage, current = denoise(samples[first : first + BATCH]).swapaxes(0, 1)
        colour_vi_image(voltage, current)
        spectrum_image(current)


def script(samples: Signals) -> None:
    """What a lab would write, with care: one figure is used again and again, and no file is written."""
    figure = Figure(figsize=(2.56, 2.56), dpi=100)
    canvas, axes = FigureCanvasAgg(figure), figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()

    def picture(points: Signals, colours: Signals | None) -> None:
        lines = np.stack([points[:-1], points[1:]], 1) if colours is not None else points[None]
        drawn = axes.add_collection(LineCollection(lines, array=colours, cmap="jet" if colours is not None else None))
        axes.set(xlim=(points[:, 0].min(), points[:, 0].max()), ylim=(points[:, 1].min(), points[:, 1].max()))
        canvas.draw()
        np.asarray(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").resize((128, 128)))
        drawn.remove()

    for sample in samples:
        voltage, current = (pywt_denoise(signal.ravel()) for signal in sample)
        picture(np.column_stack([voltage, current]), (voltage * current)[1:])
        spectrum = np.log10(np.abs(np.fft.rfft(current))[:401] + 1e-6)
        picture(np.column_stack([np.arange(401), spectrum]), None)


def pywt_denoise(signal: Signals) -> Signals:
    coefficients = pywt.cwt(signal, SCALES, "morl", method="fft")[0]
    noise = np.median(np.abs(coefficients[0])) / 0.6745
    rebuilt = (pywt.threshold(coefficients, 3 * noise, "hard") / np.sqrt(SCALES)[:, None]).sum(0)
    return rebuilt * signal.std() / rebuilt.std()


def milliseconds_each(work: Callable[[Signals], object], samples: Signals) -> float:
    work(samples[:2])
    began = time.process_time()
    work(samples)
    return (time.process_time() - began) / len(samples) * 1000


if __name__ == "__main__":
    windows = simulated_samples()
    with threadpool_limits(1):
        theirs_ms, ours_ms = milliseconds_each(script, windows[::5]), milliseconds_each(ours, windows)
        denoising_ms = milliseconds_each(denoise, windows)
    print(f"PyWavelets, Matplotlib and Pillow {theirs_ms:6.2f} ms a sample")
    print(f"nilmlab                           {ours_ms:6.2f} ms a sample: {theirs_ms / ours_ms:.0f} times as fast")
    print(f"  of which denoising              {denoising_ms:6.2f} ms")
