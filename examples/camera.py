"""A simulated robot that runs gaits.py under a simulated camera, for trying tracker.py without either.

python camera.py PORT positions.csv [SPEED]
"""

import sys
from contextlib import suppress
from pathlib import Path

from tropism_host.events import AnyEvent, Pose
from tropism_sim.endpoint import open_endpoint
from tropism_sim.scenario import Scenario
from tropism_sim.simulation import Simulation

GAITS = Path(__file__).with_name("gaits.py")


def main(port: str, path: str, speed: str = "1") -> None:
    def film(event: AnyEvent) -> None:
        if isinstance(event, Pose):
            print(f"{event.host_time:.4f},{event.x:.0f},{event.y:.0f}", file=log, flush=True)

    with (
        open(path, "a", encoding="utf-8") as log,
        open_endpoint(port) as endpoint,
        Simulation(Scenario(GAITS), endpoint) as simulation,
    ):
        print(f"The robot is on {endpoint.address}", flush=True)
        simulation.listeners.append(film)
        simulation.run(minutes=None, speed=float(speed))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main(*sys.argv[1:])
