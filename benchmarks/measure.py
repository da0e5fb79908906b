"""Take time and memory, and print them beside a baseline's."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable

# A child's peak memory starts at its parent's, so a small process stands between.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, peak / 1e9)
"""


def seconds(work: Callable[[], object], tries: int = 1) -> float:
    """Return the shortest time of several calls."""
    times = []
    for _ in range(tries):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def python(*arguments: object, tries: int = 1) -> tuple[float, ...]:
    """Run Python, and return its seconds and its peak memory in GB."""
    command = [sys.executable, "-c", _METER, *map(str, arguments)]
    return min(tuple(map(float, subprocess.check_output(command).split())) for _ in range(tries))


def ratio(what: str, ours: float, baseline: float, unit: str, against: str) -> None:
    """Print one figure."""
    print(f"{what}: {ours:.2f} {unit}, {ours / baseline:.3f} x the {baseline:.2f} {unit} of {against}", flush=True)
