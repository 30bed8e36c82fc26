"""Times every page and query while uploads go on, at a tenth of the full size and at the full size."""

import random
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import upkeep
from board import API, PROJECT, Board, commit_id
from histories import Run, Simulated
from timing import figure, percentile, table

TESTS, ARCHS = 100_000, 12
REPEATS = 100
# Requests are spread out, so that those for even the quickest address meet some uploads.
SECONDS_BETWEEN_REQUESTS = 0.01
# A fleet that stored this much in a year would upload once an hour. This is a far busier one.
SECONDS_BETWEEN_UPLOADS = 0.5
READY = 60
CROWD = 50
PAGES = f"/p/{PROJECT}"
ADDRESSES = [
    "/",
    PAGES,
    f"{PAGES}/runs",
    PAGES + "/test?suite=large&test={test}",
    *(f"{PAGES}/{view}" for view in ["timeline", "suites/large", "failures", "flaky", "gaps", "slowdowns"]),
    *(f"{PAGES}/{view}" for view in ["known-issues", "pulls/1", "badge.svg?arch=gfx942", "settings"]),
    PAGES + "/compare?old={old}&new={run}",
    "/causes",
    "/search?q={word}",
    "/queue",
    "/nodes",
    "/runs/{run}/log",
    "/runs/{run}",
    "/runs/{old}",
    "/runs/{proposal}",
    "/runs/{run}?search={word}",
    f"{API}/matrix",
    f"{API}/runs",
    API + "/runs?arch=gfx950&commit={commit}",
    API + "/history?suite=large&test={test}",
    *(f"{API}/{view}" for view in ["flaky", "failures", "gaps", "disagreements", "slowdowns", "known-issues"]),
    API + "/commits/{recent}/verdict",
    API + "/commits/{commit}/verdict",
    "/api/v1/causes",
    *("/api/v1/runs/{run}" + view for view in ["", "/results", "/verdict", "/findings", "/skips", "/files"]),
    "/api/v1/runs/{old}/verdict",
    *(f"{API}/{view}" for view in ["overview", "timeline", "suites/large/grid", "pulls/1", "jobs", "runs/csv"]),
    API + "/compare?old={old}&new={run}",
    API + "/history/csv?suite=large&test={test}",
    "/api/v1/search?q={word}",
    "/api/v1/runs/{run}/timings?test={test}",
    "/api/v1/runs/{run}/log?end=true",
    "/api/v1/runs/{run}/results/csv",
    *(f"{PAGES}/{view}" for view in ["queue", "bisects", "destinations"]),
    *["/settings", "/audit", "/deliveries", "/metrics", "/api/v1/openapi.json"],
]


def load(board: Board, history: Simulated, runs: int) -> None:
    for _ in range(runs):
        board.client.upload(next(history))


@contextmanager
def uploading(board: Board, runs: deque[Run]) -> Iterator[None]:
    stop, client = threading.Event(), board.connect()

    def upload() -> None:
        pause = SECONDS_BETWEEN_UPLOADS / 2
        while not stop.wait(pause):
            client.upload(runs.popleft())
            pause = SECONDS_BETWEEN_UPLOADS

    with ThreadPoolExecutor(1) as pool:
        uploader = pool.submit(upload)
        try:
            yield
        finally:
            stop.set()
        uploader.result()
    client.connection.close()


class Survey:
    """A server that has just restarted, with a known issue and a pull request."""

    def __init__(self, board: Board, history: Simulated, seed: int) -> None:
        self.board, self.history, self.choice = board, history, random.Random(seed)
        # The server hangs up on a connection that has been idle for long.
        board.client = board.connect()
        board.client.change("POST", f"{API}/known-issues", upkeep.known_issue("gpu.trap/*"))
        change = next(history)
        self.commit, base = change.commit, commit_id(change.commit - 1)
        self.proposal = board.client.upload(change, pr=1, commit="f" * 40, base=base, parents="")
        self.ready = deque(next(history) for _ in range(READY))
        board.stop()
        board.start()

    def path(self, address: str) -> str:
        choice, test = self.choice, self.choice.choice(self.history.names).decode()
        return address.format(
            test=quote(test),
            word=quote(test[-14:]),
            run=choice.randint(self.proposal - 24, self.proposal - 1),
            old=choice.randint(1, self.proposal - 1),
            commit=commit_id(choice.randint(1, self.commit)),
            recent=commit_id(max(1, self.commit - choice.randint(1, 5))),
            proposal=self.proposal,
        )

    def time(self, address: str) -> tuple[float, float, int]:
        """The first time, the 95th percentile after that, and the largest answer."""
        # Making a report holds up Python's other thread, so it is done while nothing is being timed.
        self.ready.extend(next(self.history) for _ in range(READY - len(self.ready)))
        times, sizes = [], []
        with uploading(self.board, self.ready):
            for path in [self.path(address) for _ in range(REPEATS + 1)]:
                start = time.perf_counter()
                sizes.append(len(self.board.client.get(path)))
                taken = time.perf_counter() - start
                times.append(taken * 1000)
                time.sleep(max(0, SECONDS_BETWEEN_REQUESTS - taken))
        return times[0], percentile(times[1:], 0.95), max(sizes)


def beside_a_tenth(board: Board, history: Simulated, cluster: str | None, runs: int, seed: int) -> None:
    """The two servers take turns at each address, since a machine's speed drifts from one minute to the next."""
    tenth, its_history = Board(board.binaries, board.data.with_name("tenth"), cluster), Simulated(TESTS, ARCHS, seed)
    try:
        load(tenth, its_history, runs // 10)
        small, large = Survey(tenth, its_history, seed), Survey(board, history, seed)
        rows = []
        for address in ADDRESSES:
            (_, before, _), (first, usual, size) = small.time(address), large.time(address)
            rows.append([f"`{address}`", *map(figure, [before, usual, usual / before, first, size / 1000])])
    finally:
        tenth.stop()
    table(
        f"The 95th percentile in ms, with an upload every {SECONDS_BETWEEN_UPLOADS} s.",
        ["Address", f"{runs // 10:,} runs", f"{runs:,} runs", "Ratio", "First time", "KB"],
        rows,
    )


def crowd(board: Board, history: Simulated) -> None:
    runs, times = [next(history) for _ in range(CROWD)], []
    with ThreadPoolExecutor(CROWD) as pool:
        uploads = [pool.submit(board.connect().try_upload, run, "large") for run in runs]
        while not all(upload.done() for upload in uploads):
            start = time.perf_counter()
            board.client.get(PAGES)
            times.append((time.perf_counter() - start) * 1000)
            time.sleep(0.01)
    statuses = [upload.result()[0] for upload in uploads]
    print(
        f"\nOf {CROWD} uploads at once, {statuses.count(201)} were stored and {statuses.count(503)} told to retry. "
        f"Meanwhile the dashboard took {figure(percentile(times, 0.95))} ms at the 95th percentile."
    )


def main(binaries: Path, scratch: Path, cluster: str | None, runs: int, seed: int) -> None:
    board, history = Board(binaries, scratch / "data", cluster), Simulated(TESTS, ARCHS, seed)
    try:
        load(board, history, runs)
        loading_peak = board.peak_megabytes()
        beside_a_tenth(board, history, cluster, runs, seed)
        crowd(board, history)
        peak = max(loading_peak, board.peak_megabytes())
        board.stop()
        size, start = board.database_bytes(), time.perf_counter()
        board.start()
        started = (time.perf_counter() - start) * 1000
        print(
            f"The server peaked at {peak:.0f} MB, and starts in {started:.0f} ms. The database takes {size / 1e6:.0f} MB."
        )
        upkeep.compare(board, history, cluster, seed)
    finally:
        board.stop()
