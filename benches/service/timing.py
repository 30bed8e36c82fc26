"""Takes and prints timings."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    """In milliseconds."""

    wall: float
    cpu: float


def timed(action: Callable[[], object], cpu_seconds: Callable[[], float]) -> Timing:
    cpu, start = cpu_seconds(), time.perf_counter()
    action()
    wall = time.perf_counter() - start
    return Timing(wall * 1000, (cpu_seconds() - cpu) * 1000)


def median(timings: Sequence[Timing]) -> Timing:
    return Timing(statistics.median(each.wall for each in timings), statistics.median(each.cpu for each in timings))


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def table(title: str, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for row in [heading, ["---"] * len(heading), *rows]:
        print("|", " | ".join(row), "|", flush=True)
