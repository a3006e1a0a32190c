"""Simulated appliances beside real ones: V-I plots, power factor, THD and crest factor.

    python benchmarks/simulator_vs_real.py AKU_RLI_FOLDER HFHAD_C_FOLDER docs/simulator_vs_real.png

Each folder holds a manifest.csv. Each simulated unit gets the voltage harmonics that its real twin had.
"""

import csv
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from matplotlib.figure import Figure
from numpy.typing import NDArray

from nilmlab.daq import Signals, cycle_edges, resample_cycles, to_signals
from nilmlab.daq.simulation import Bench
from nilmlab.schemas import parse_loads
from nilmlab.schemas.simulator import SimulatedSettings

POINTS = 230
HARMONICS = 40  # As in IEC 61000-3-2. Above it, the 8-bit captures hold mostly quantisation noise.
TWINS = [
    ("AKU-RLI", "kettle", "kettle"),
    ("AKU-RLI", "heater", "heater:high"),
    ("AKU-RLI", "laptop", "laptop"),
    ("AKU-RLI", "monitor", "monitor"),
    ("AKU-RLI", "vacuum", "hair_dryer:cool"),
    ("HFHAD-C", "kettle", "kettle#2"),
    ("HFHAD-C", "laptop", "laptop#2"),
    ("HFHAD-C", "fridge", "fridge"),
    ("HFHAD-C", "television", "television"),
    ("HFHAD-C", "rice_cooker", "rice_cooker"),
    ("HFHAD-C", "air_conditioner", "air_conditioner_cooling:high"),
]


class Figures(NamedTuple):
    power_factor: float
    thd: float
    crest_factor: float


def mean_cycle(signals: Signals, rate_hz: float) -> NDArray[np.float64]:
    """Return voltage and current over one cycle, without offset, and with the clamp the right way round."""
    edges = cycle_edges(signals[0], rate_hz)
    spectrum = np.fft.rfft([resample_cycles(signal, edges[:-1], edges[1:], POINTS).mean(0) for signal in signals])
    spectrum[:, 0] = spectrum[:, HARMONICS + 1 :] = 0
    voltage, current = np.fft.irfft(spectrum, POINTS)
    return np.array([voltage, current * np.sign(voltage @ current)])


def figures(cycle: NDArray[np.float64]) -> Figures:
    voltage, current = cycle
    harmonics = np.abs(np.fft.rfft(current))
    return Figures(
        np.mean(voltage * current) / voltage.std() / current.std(),
        np.linalg.norm(harmonics[2:]) / harmonics[1],
        np.abs(current).max() / current.std(),
    )


def real_cycles(folder: Path, appliance: str) -> list[NDArray[np.float64]]:
    with (folder / "manifest.csv").open(encoding="utf-8-sig") as manifest:
        rows = [row for row in csv.DictReader(manifest) if row["appliances"] == appliance]
    cycles = []
    for row in rows:
        if row["file"].endswith(".flac"):
            values, rate_hz = soundfile.read(folder / row["file"])
        else:
            table = np.loadtxt(folder / row["file"], delimiter=",", skiprows=2)
            values, rate_hz = table[:, 1:], 1 / np.diff(table[:, 0]).mean()
        scales = [float(row["voltage_scale"]), float(row["current_scale"])]
        cycles.append(mean_cycle(np.ascontiguousarray((values * scales).T, np.float32), rate_hz))
    return cycles


def simulated_cycle(name: str, voltage: NDArray[np.float64]) -> NDArray[np.float64]:
    sines = 1j * np.fft.rfft(voltage)
    harmonics = {
        order: (100 * abs(sines[order] / sines[1]), np.angle(sines[order], deg=True))
        for order in range(2, HARMONICS + 1)
    }
    bench = Bench(SimulatedSettings(appliances=(name,), voltage_harmonics=harmonics))
    rate_hz = bench.header.sample_rate_hz
    bench.switch(*parse_loads(name), on=True)
    bench.render(round(5 * rate_hz))  # Past the start.
    return mean_cycle(to_signals(bench.render(round(3 * rate_hz)), bench.header.channels), rate_hz)


def compare(folder: Path, appliance: str, name: str) -> tuple[list[NDArray[np.float64]], Figures, Figures]:
    """Return the real and the simulated cycle, the real recordings' median figures, and the simulated ones."""
    cycles = real_cycles(folder, appliance)
    real = Figures(*np.median([figures(cycle) for cycle in cycles], axis=0))
    typical = min(cycles, key=lambda cycle: np.linalg.norm(np.subtract(figures(cycle), real)))
    simulated = simulated_cycle(name, typical[0])
    return [typical, simulated], real, figures(simulated)


def main(aku_rli: Path, hfhad_c: Path, picture: Path) -> None:
    figure = Figure(figsize=(9, 6.3), layout="constrained")
    *panels, key = figure.subplots(3, 4).flat
    print("| real | simulated | power factor | THD, % | crest factor |\n| --- | --- | --- | --- | --- |")
    for axes, (dataset, appliance, name) in zip(panels, TWINS, strict=True):
        cycles, real, simulated = compare(aku_rli if dataset == "AKU-RLI" else hfhad_c, appliance, name)
        title = f"{appliance.replace('_', ' ')}, {dataset}"
        print(
            f"| {title} | `{name}` | {real.power_factor:.3f} / {simulated.power_factor:.3f} "
            f"| {100 * real.thd:.1f} / {100 * simulated.thd:.1f} "
            f"| {real.crest_factor:.2f} / {simulated.crest_factor:.2f} |"
        )
        styles = [("real", "#9aa5b1", 3), ("simulated", "#c2410c", 1)]
        for cycle, (label, colour, width) in zip(cycles, styles, strict=True):
            closed = np.column_stack([cycle, cycle[:, 0]])
            axes.plot(*closed / cycle.std(1, keepdims=True), color=colour, linewidth=width, label=label)
        axes.set_title(title, fontsize=10)
        axes.tick_params(labelsize=8)
    key.axis("off")
    key.legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.supxlabel("voltage over its RMS value", fontsize=10)
    figure.supylabel("current over its RMS value", fontsize=10)
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
