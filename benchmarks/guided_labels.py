"""How true a guided run's labels are, on the simulator with thermostats: `python benchmarks/guided_labels.py`."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from nilmlab.daq import measure_cycles, to_signals
from nilmlab.daq.dsp.cycles import find_mains
from nilmlab.daq.simulation import Bench
from nilmlab.schemas import Load
from nilmlab.schemas.scenario import Campaign
from nilmlab.schemas.simulator import SimulatedSettings

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from guided_bench import GuidedRun

LEAST_W = 20


def power_w(load: Load) -> float:
    bench = Bench(SimulatedSettings(appliances=(str(load._replace(state="on")),), thermostat_speed=0))
    bench.switch(load, True)
    header, rate_hz = bench.header, bench.header.sample_rate_hz
    signals = to_signals(bench.render(round(6 * rate_hz)), header.channels)[:, -round(rate_hz) :]
    return float(measure_cycles(signals, header.channels, find_mains(header.channels), rate_hz).active_w.mean())


def draw_campaign(bench: Bench, scenarios: int, random: np.random.Generator) -> Campaign:
    """One to three units in random states; in every third scenario, one of them then changes its state."""
    devices: dict[Load, list[Load]] = {}
    for load in bench.loads:
        devices.setdefault(bench.designs.device(load), []).append(load)
    choices, drawn = list(devices.values()), []
    for number in range(scenarios):
        units = [choices[index] for index in random.choice(len(choices), random.integers(1, 4), replace=False)]
        loads = [states[random.integers(len(states))] for states in units]
        others = [load for load in units[0] if load.appliance == loads[0].appliance and load != loads[0]]
        steps = [loads, [others[0], *loads[1:]]] if others and number % 3 == 0 else [loads]
        drawn.append({"name": f"scenario {number}", "steps": ["+".join(map(str, step)) for step in steps]})
    return Campaign(scenarios=drawn, react_s=8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(300, 310))
    parser.add_argument("--scenarios", type=int, default=30)
    parser.add_argument("--thermostat-speed", type=float, default=12, help="12 boils a kettle in 15 s")
    arguments = parser.parse_args()
    count, errors, powers = Counter(), [], {}
    for seed in arguments.seeds:
        types = Bench(SimulatedSettings()).designs
        units = [types.nth_unit(name, seed) for name in types.by_name]
        settings = {"seed": seed, "appliances": tuple(map(str, units)), "thermostat_speed": arguments.thermostat_speed}
        campaign = draw_campaign(Bench(SimulatedSettings(**settings)), arguments.scenarios, np.random.default_rng(seed))
        with tempfile.TemporaryDirectory() as lab:
            run = GuidedRun(lab, campaign, **settings)
        for ids, start, end in run.wrong_in_review():
            count["wrong"] += 1
            print(f"seed {seed}: {ids} is wrong from {start / run.rate_hz:.2f} s to {end / run.rate_hz:.2f} s")
        for ids, sample, cycles in run.edge_errors():
            load = run.loads.get(ids)
            if load and load not in powers:
                powers[load] = power_w(load)
            if not load or powers[load] > LEAST_W:
                errors.append(cycles)
                if cycles > 1:
                    print(f"seed {seed}: {ids} at {sample / run.rate_hz:.2f} s is {cycles:.1f} cycles off")
        count.update(
            seconds=run.samples / run.rate_hz,
            reviewed_s=sum(end - start for start, end in run.labels.reviewed) / run.rate_hz,
            takes=arguments.scenarios,
            finished=len(run.labels.scenarios),
            flags=len(run.labels.flags),
            true_edges=2 * len(run.truth),
            edges=2 * len(run.labels.labels),
        )
    print(f"{count['seconds'] / 3600:.1f} h; {count['finished']} of {count['takes']} takes finished")
    print(f"{count['edges']} label edges for {count['true_edges']} true ones; {count['flags']} flags")
    print(f"{count['reviewed_s'] / count['seconds']:.1%} reviewed; wrong reviewed spans: {count['wrong']}")
    within = np.mean(np.array(errors) <= 1)
    print(f"loads over {LEAST_W} W: {within:.2%} of {len(errors)} edges within a cycle, median {np.median(errors):.3f}")


if __name__ == "__main__":
    main()
