"""Puts each contender through the same history, and prints the ratios."""

import itertools
import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import histories
from board import Board
from histories import Run
from peers import Action, ClickHouse, Contender, Engine, Gfxboard, SqliteRows
from timing import Timing, figure, median, table, timed

REPEATS = 200
TURN = 20
# Each piece of work, with the peer that its target names and how many times faster than that to be.
TARGETS = {
    "Store a later run": ("ClickHouse", 3),
    "Store 2,000 tests with durations": ("ClickHouse", 2),
    "Flakiest tests over 50 runs": ("ClickHouse", 10),
    "New failures between two runs": ("SQLite rows", 2),
    "One test's history": ("ClickHouse", 2),
    "A run's first failures": ("ClickHouse", 2),
}
STORE, STORE_TIMED, FLAKIEST, NEW_FAILURES, HISTORY, FIRST_FAILURES = TARGETS


@dataclass
class Score:
    name: str
    warm: dict[str, Timing] = field(default_factory=dict)
    cold: dict[str, Timing] = field(default_factory=dict)
    bytes_per_result: float = 0


def compete(contender: Contender, score: Score, history: Iterable[Run], seed: int) -> Iterator[None]:
    """Fills the score in, and pauses after each piece of work."""
    stores, archs, total = [], set(), 0
    for newest, run in enumerate(history, 1):
        results = histories.results(run)
        stores.append(timed(contender.store(newest, run, results), contender.cpu_seconds))
        archs.add(run.arch)
        total += len(results)
        yield
    score.cold[STORE], score.warm[STORE] = stores[0], median(stores[len(stores) // 2 :])
    score.bytes_per_result = contender.size() / total

    choice = random.Random(seed)
    recent = [choice.randint(max(len(archs) + 1, newest - 20), newest) for _ in range(REPEATS)]
    plain = [name for name, _ in results if name.isascii() and not name.endswith((")", " "))]
    questions: dict[str, list[Action]] = {
        FLAKIEST: [partial(contender.flakiest, newest, len(archs))] * REPEATS,
        NEW_FAILURES: [partial(contender.new_failures, run - len(archs), run) for run in recent],
        HISTORY: [partial(contender.history, name) for name in choice.sample(plain, REPEATS)],
        FIRST_FAILURES: [partial(contender.first_failures, run) for run in recent],
    }
    for work, actions in questions.items():
        contender.reopen()
        score.cold[work] = timed(actions[0], contender.cpu_seconds)
    for work, actions in questions.items():
        times = []
        for action in actions:
            times.append(timed(action, contender.cpu_seconds))
            yield
        score.warm[work] = median(times)

    small = []
    for number in range(1, REPEATS + 1):
        small.append(timed(contender.store_timed(number, histories.timed_cases(seed, number)), contender.cpu_seconds))
        yield
    score.cold[STORE_TIMED], score.warm[STORE_TIMED] = small[0], median(small)


def take_turns(contenders: list[Contender], history: Callable[[], Iterable[Run]], seed: int) -> list[Score]:
    """A machine's speed drifts from one minute to the next, so each does a few pieces of work at a time."""
    scores = [Score(contender.name) for contender in contenders]
    playing = deque((each, compete(each, score, history(), seed)) for each, score in zip(contenders, scores))
    while playing:
        contender, work = playing.popleft()
        if len(list(itertools.islice(work, TURN))) == TURN:
            playing.append((contender, work))
        contender.settle()
    return scores


def report(title: str, scores: list[Score], pick: Callable[[Score, str], float]) -> None:
    ours = [score for score in scores if score.name.startswith("gfxboard")]
    rows = []
    for work, (rival, factor) in TARGETS.items():
        best = {
            peer: min(pick(score, work) for score in scores if score.name.startswith(peer))
            for peer in ["ClickHouse", "SQLite rows"]
        }
        mine = [f"{figure(pick(score, work))} ({figure(best[rival] / pick(score, work))}x)" for score in ours]
        rows.append([work, *map(figure, best.values()), *mine, f"{factor}x {rival}"])
    table(title, ["ms", "ClickHouse", "SQLite rows", *(score.name for score in ours), "Target"], rows)


def main(binaries: Path, scratch: Path, cluster: str, history: Callable[[], Iterable[Run]], seed: int) -> None:
    with ExitStack() as running:
        engine = running.enter_context(closing(Engine(scratch / "clickhouse")))
        entrants: list[Callable[[], Contender]] = [
            lambda: Gfxboard(Board(binaries, scratch / "sqlite")),
            lambda: Gfxboard(Board(binaries, scratch / "postgres", cluster)),
            lambda: ClickHouse(engine, numbered=False),
            lambda: ClickHouse(engine, numbered=True),
            lambda: SqliteRows(scratch / "rows.sqlite"),
        ]
        scores = take_turns([running.enter_context(closing(entrant())) for entrant in entrants], history, seed)

    report(
        "Warm, by the clock. ClickHouse is the better of two schemas in each row.",
        scores,
        lambda score, work: score.warm[work].wall,
    )
    report("Warm, in CPU time.", scores, lambda score, work: score.warm[work].cpu)
    report(
        "Cold, by the clock: the first run stored, and the first query after a restart.",
        scores,
        lambda score, work: score.cold[work].wall,
    )
    table(
        "Size, with names and without raw reports.",
        ["", "Bytes per result"],
        [[score.name, f"{score.bytes_per_result:.3f}"] for score in scores],
    )
    raw = [file.stat().st_size for file in (scratch / "sqlite" / "files").rglob("*.zst")]
    print(f"\nThe largest raw report that gfxboard keeps takes {max(raw) / 1e6:.2f} MB.")
