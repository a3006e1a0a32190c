"""Kill the recorder at random moments, and check what is left: `python benchmarks/recorder_kills.py`."""

import argparse
import random
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor

from nilmlab.daq.selftest import Crash, crash_recorder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--at-once", type=int, default=3)
    parser.add_argument("--speed", type=float, default=1, help="with 50, kills also meet new chunks and index blocks")
    arguments = parser.parse_args()

    def kill(seed: int) -> Crash:
        with tempfile.TemporaryDirectory() as lab:
            return crash_recorder(lab, random.Random(seed).uniform(0.3, 1.8), seed, arguments.speed)

    with ThreadPoolExecutor(arguments.at_once) as pool:
        crashes = list(pool.map(kill, range(arguments.kills)))
    for check in ("live_reads_right", "was_locked", "samples_right", "label_survived", "recovered_right"):
        print(f"{check}: {sum(getattr(crash, check) for crash in crashes)} of {len(crashes)}")
    if arguments.speed == 1:  # Any faster, the simulator itself may fall behind the clock.
        losses = [crash.lost_s for crash in crashes]
        print(f"lost: median {statistics.median(losses):.2f} s, most {max(losses):.2f} s")


if __name__ == "__main__":
    main()
