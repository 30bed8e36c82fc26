"""Puts each contender through the same history, one after another, and prints the ratios."""

import random
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import histories
from board import Board
from histories import Run
from peers import Action, ClickHouse, Contender, Gfxboard, SqliteRows
from timing import Timing, figure, median, table, timed

REPEATS = 101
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


def compete(contender: Contender, history: Iterable[Run], seed: int) -> Score:
    score, stores, archs, total = Score(contender.name), [], set(), 0
    for newest, run in enumerate(history, 1):
        results = histories.results(run)
        stores.append(timed(contender.store(newest, run, results), contender.cpu_seconds))
        archs.add(run.arch)
        total += len(results)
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
        score.warm[work] = median([timed(action, contender.cpu_seconds) for action in actions])

    small = [
        timed(contender.store_timed(run, histories.timed_cases(seed, run)), contender.cpu_seconds)
        for run in range(1, REPEATS)
    ]
    score.cold[STORE_TIMED], score.warm[STORE_TIMED] = small[0], median(small)
    return score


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
    folders = [scratch / name for name in ["by-name", "by-number"]]
    for folder in folders:
        folder.mkdir()
    entrants: list[Callable[[], Contender]] = [
        lambda: Gfxboard(Board(binaries, scratch / "sqlite")),
        lambda: Gfxboard(Board(binaries, scratch / "postgres", cluster)),
        lambda: ClickHouse(folders[0], numbered=False),
        lambda: ClickHouse(folders[1], numbered=True),
        lambda: SqliteRows(scratch / "rows.sqlite"),
    ]
    scores = []
    for entrant in entrants:
        with closing(entrant()) as contender:
            scores.append(compete(contender, history(), seed))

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
