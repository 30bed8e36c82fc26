"""Times every page and query while uploads go on, at a tenth of the full size and at the full size."""

import itertools
import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import routes
import upkeep
from board import PROJECT, Board, Client, commit_id
from changes import Changes
from histories import Simulated
from timing import figure, percentile, table, timed

TESTS = 100_000
# The slowest twentieth are mostly requests that met an upload, and it takes many of those to tell a ratio from chance.
REPEATS, DOWNLOAD_REPEATS = 1000, 40
# Requests are spread out, so that those for even the quickest address meet some uploads.
SECONDS_BETWEEN_REQUESTS = 0.002
# A fleet that stored this much in a year would upload once an hour. This is a far busier one.
SECONDS_BETWEEN_UPLOADS = 0.5
UPLOADS_IN_A_ROUND, RECENT_RUNS = 24, 24
CROWD = 50
NODES = 20
MANY_SUITES = 16


class Size(NamedTuple):
    runs: int
    archs: int


def load(board: Board, history: Simulated, runs: int) -> list[int]:
    """Each run comes as a job's result, so that jobs, logs and the audit trail grow with the history."""
    changes, ids = Changes(board, history), []
    nodes = [changes.register(changes.issue_token("agent")) for _ in range(NODES)]
    for run in itertools.islice(history, runs):
        changes.start_job(nodes[0], run)
        ids.append(changes.finish_job(nodes[0], run))
    return ids


class Survey:
    """A server that has just restarted, with its history and some of all else that pages show."""

    def __init__(self, board: Board, history: Simulated, runs: list[int], seed: int) -> None:
        self.board, self.history, self.runs, self.choice = board, history, runs, random.Random(seed)
        board.reconnect()
        changes = Changes(board, history)
        changes.make_all([runs.pop(0), runs.pop(0)])
        changes.register(changes.issue_token("agent"))
        change = next(history)
        self.commit, base = change.commit, commit_id(change.commit - 1)
        proposal = board.client.upload(change, pr=1, commit="f" * 40, base=base, parents="")
        file = board.client.json(f"/api/v1/runs/{proposal}/files")["items"][0]["url"].rpartition("/")[2]
        self.values = changes.values | {"suite": "large", "format": "csv", "pr": 1, "proposal": proposal, "file": file}
        self.values["job"] = self.values["finished"]
        # Making a report holds up Python's other thread, so it is done here, while nothing is being timed.
        self.ready = list(itertools.islice(history, UPLOADS_IN_A_ROUND))
        board.stop()
        board.start()

    def paths(self, address: str, count: int) -> list[str]:
        return [address.format(**self.values | self.drawn()) for _ in range(count)]

    def drawn(self) -> dict[str, object]:
        choice, test = self.choice, self.choice.choice(self.history.names).decode()
        return {
            "test": quote(test),
            "word": quote(test[-14:]),
            "run": choice.choice(self.runs[-RECENT_RUNS:]),
            "old": choice.choice(self.runs),
            "commit": commit_id(choice.randint(2, self.commit)),
            "recent": commit_id(max(1, self.commit - choice.randint(2, 6))),
        }


@contextmanager
def round_of_uploads(surveys: list[Survey]) -> Iterator[Future[None]]:
    """Withdraws the runs afterwards, or the smaller history would soon be more than a tenth of the other."""
    stop, clients = threading.Event(), [survey.board.connect() for survey in surveys]
    stored: list[tuple[Client, int]] = []

    def upload() -> None:
        for runs in zip(*(survey.ready for survey in surveys)):
            for client, run in zip(clients, runs):
                if stop.wait(SECONDS_BETWEEN_UPLOADS / len(surveys)):
                    return
                stored.append((client, client.upload(run)))

    with ThreadPoolExecutor(1) as pool:
        uploader = pool.submit(upload)
        try:
            yield uploader
        finally:
            stop.set()
        uploader.result()
    for client, run in reversed(stored):
        client.withdraw(run)
    for client in clients:
        client.connection.close()


def side_by_side(surveys: list[Survey], address: str, repeats: int) -> list[str]:
    """The servers take turns at each request, since a machine's speed drifts from one second to the next."""
    turns, size = list(zip(*(survey.paths(address, repeats + 1) for survey in surveys))), 0
    times: list[list[float]] = [[] for _ in surveys]
    while turns:
        with round_of_uploads(surveys) as uploader:
            while turns and not uploader.done():
                for survey, path, its_times in zip(surveys, turns.pop(), times):
                    start = time.perf_counter()
                    size = max(size, len(survey.board.client.get(path)))
                    taken = time.perf_counter() - start
                    its_times.append(taken * 1000)
                    time.sleep(max(0, SECONDS_BETWEEN_REQUESTS - taken))
    (small, small_tail), (large, large_tail) = ([percentile(each[1:], at) for at in [0.5, 0.95]] for each in times)
    figures = [small_tail, large_tail, large_tail / small_tail, large, large / small, times[1][0], size / 1000]
    return [f"`{address}`", *map(figure, figures)]


def beside_a_tenth(board: Board, history: Simulated, runs: list[int], seed: int) -> None:
    tenth, its_history = board.another("tenth"), Simulated(TESTS, len(history.archs), seed)
    sizes = [len(runs) // 10, len(runs)]
    heading = ["Address", *(f"{size:,} runs" for size in sizes), "Ratio", "Median", "Its ratio", "First time", "KB"]
    try:
        small = Survey(tenth, its_history, load(tenth, its_history, sizes[0]), seed)
        surveys = [small, Survey(board, history, runs, seed)]
        for kind, addresses, repeats in [
            ("Views", routes.VIEWS, REPEATS),
            ("Downloads", routes.DOWNLOADS, DOWNLOAD_REPEATS),
            ("Controls", routes.CONTROLS, REPEATS),
        ]:
            title = f"{kind}: the 95th percentile in ms, with an upload to each every {SECONDS_BETWEEN_UPLOADS} s."
            table(title, heading, (side_by_side(surveys, address, repeats) for address in addresses))
    finally:
        tenth.stop()


def crowd(board: Board, history: Simulated) -> None:
    runs, times = [next(history) for _ in range(CROWD)], []
    with ThreadPoolExecutor(CROWD) as pool:
        uploads = [pool.submit(board.connect().try_upload, run, "large") for run in runs]
        while not all(upload.done() for upload in uploads):
            start = time.perf_counter()
            board.client.get(f"/p/{PROJECT}")
            times.append((time.perf_counter() - start) * 1000)
            time.sleep(0.01)
    statuses = [upload.result()[0] for upload in uploads]
    print(
        f"\nOf {CROWD} uploads at once, {statuses.count(201)} were stored and {statuses.count(503)} told to retry. "
        f"Meanwhile the dashboard took {figure(percentile(times, 0.95))} ms at the 95th percentile."
    )


def many_suites(board: Board, seed: int) -> None:
    """Fills the cache of names, on a server whose other caches the history has filled."""
    for number in range(MANY_SUITES):
        board.client.upload(next(Simulated(TESTS, 1, seed + number)), f"further-{number}")
    times = [
        timed(partial(board.client.get, path), time.process_time).wall for path in ["/search?q=absent", "/causes"] * 3
    ]
    print(
        f"With {MANY_SUITES} more suites of that size, search and the causes take up to {figure(max(times))} ms, "
        f"and the server peaks at {board.peak_megabytes():.0f} MB."
    )


def main(binaries: Path, scratch: Path, cluster: str, on_postgres: bool, size: Size, seed: int) -> None:
    board = Board(binaries, scratch / "data", cluster if on_postgres else None)
    history = Simulated(TESTS, size.archs, seed)
    try:
        loaded = load(board, history, size.runs)
        loading_peak = board.peak_megabytes()
        beside_a_tenth(board, history, loaded, seed)
        crowd(board, history)
        peak = max(loading_peak, board.peak_megabytes())
        print(f"The server has peaked at {peak:.0f} MB. The database takes {board.database_bytes() / 1e6:.0f} MB.")
        many_suites(board, seed)
        board.stop()
        print(f"It starts in {timed(board.start, time.process_time).wall:.0f} ms.")
        upkeep.compare(board, history, cluster, seed)
    finally:
        board.stop()
