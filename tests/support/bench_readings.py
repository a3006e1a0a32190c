"""What a power meter would read on the simulated bench."""

from nilmlab.daq import find_mains, measure_cycles, to_signals
from nilmlab.daq.simulation import Bench
from nilmlab.schemas import parse_loads
from nilmlab.schemas.simulator import SimulatedSettings


def bench_running(loads, **settings):
    """Return a bench on which `loads`, such as `kettle+fan:speed_1`, are switched on at the first sample."""
    bench = Bench(SimulatedSettings(**{"appliances": [loads]} | settings))
    for load in parse_loads(loads):
        bench.switch(load, True)
    return bench


def signals_of(bench, seconds):
    return to_signals(bench.render(round(seconds * bench.header.sample_rate_hz)), bench.header.channels)


def cycles_of(bench, seconds=0.5, after_s=0.0):
    signals_of(bench, after_s)
    channels = bench.header.channels
    return measure_cycles(signals_of(bench, seconds), channels, find_mains(channels), bench.header.sample_rate_hz)
