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
        while not stop.wait(SECONDS_BETWEEN_UPLOADS):
            client.upload(runs.popleft())

    with ThreadPoolExecutor(1) as pool:
        uploader = pool.submit(upload)
        try:
            yield
        finally:
            stop.set()
        uploader.result()


def survey(board: Board, history: Simulated, choice: random.Random) -> dict[str, tuple[float, float, int]]:
    """For each address: its first time after a restart, its 95th percentile after that, and its largest answer."""
    change = next(history)
    proposal = board.client.upload(change, pr=1, commit="f" * 40, base=commit_id(change.commit - 1), parents="")
    board.stop()
    board.start()
    # Making a report holds up Python's other thread, so it is done while nothing is being timed.
    found, ready = {}, deque(next(history) for _ in range(READY))
    with uploading(board, ready):
        for address in ADDRESSES:
            ready.extend(next(history) for _ in range(READY - len(ready)))
            times, sizes = [], []
            for _ in range(REPEATS + 1):
                test = choice.choice(history.names).decode()
                path = address.format(
                    test=quote(test),
                    word=quote(test[-14:]),
                    run=choice.randint(proposal - 24, proposal - 1),
                    old=choice.randint(1, proposal - 1),
                    commit=commit_id(choice.randint(1, change.commit)),
                    recent=commit_id(change.commit - choice.randint(1, 5)),
                    proposal=proposal,
                )
                start = time.perf_counter()
                sizes.append(len(board.client.get(path)))
                taken = time.perf_counter() - start
                times.append(taken * 1000)
                time.sleep(max(0, SECONDS_BETWEEN_REQUESTS - taken))
            found[address] = (times[0], percentile(times[1:], 0.95), max(sizes))
    return found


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
    board, history, choice = (
        Board(binaries, scratch / "data", cluster),
        Simulated(100_000, 12, seed),
        random.Random(seed),
    )
    try:
        load(board, history, runs // 10)
        board.client.change("POST", f"{API}/known-issues", upkeep.known_issue("gpu.trap/*"))
        small = survey(board, history, choice)
        load(board, history, runs - runs // 10)
        loading_peak = board.peak_megabytes()
        large = survey(board, history, choice)
        table(
            f"The 95th percentile in ms, with an upload every {SECONDS_BETWEEN_UPLOADS} s.",
            ["Address", f"{runs // 10:,} runs", f"{runs:,} runs", "Ratio", "First time", "KB"],
            (
                [
                    f"`{address}`",
                    *map(figure, [small[address][1], usual, usual / small[address][1], first, size / 1000]),
                ]
                for address, (first, usual, size) in large.items()
            ),
        )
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
