"""A simulated robot that runs gaits.py under a simulated camera, for trying tracker.py without either.

python camera.py PORT positions.csv [SPEED]
"""

import sys
import time
from contextlib import suppress
from pathlib import Path

from tropism_sim.board import make_arena
from tropism_sim.endpoint import open_endpoint
from tropism_sim.simulation import Mind, Simulation


def main(port: str, path: str, speed: str = "1") -> None:
    mind, arena = Mind(Path(__file__).with_name("gaits.py"), seed=1), make_arena("paper", None, 1)
    with (
        open(path, "a", encoding="utf-8") as log,
        open_endpoint(port) as endpoint,
        Simulation(mind, arena, endpoint) as simulation,
    ):
        print(f"The robot is on {endpoint.address}", flush=True)
        for moment in simulation.serve(float(speed), None, lambda: False):
            print(f"{time.time():.4f},{moment.x:.0f},{moment.y:.0f}", file=log, flush=True)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main(*sys.argv[1:])
