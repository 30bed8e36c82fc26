"""Times the calls that change things, and the commands that read or rework a whole history."""

import random
import shutil
import statistics
import time
from datetime import UTC, datetime, timedelta

from board import API, PROJECT, Board, Client, commit_id
from commands import milliseconds
from histories import Simulated
from timing import figure, table

REPEATS = 5
FEW_RUNS, FEW_TESTS = 120, 12_000


def known_issue(test: str) -> dict[str, object]:
    expiry = (datetime.now(UTC) + timedelta(days=7)).isoformat()
    return {
        "suite": "large",
        "test": test,
        "archs": ["*"],
        "owner": "bench",
        "link": "https://example.org",
        "expires_at": expiry,
    }


def register_node(board: Board, archs: list[str]) -> None:
    """Reruns and bisections are refused unless some node could take them. This one never asks for work."""
    gpus = [{"id": arch, "arch": arch, "health": {"state": "healthy"}} for arch in archs]
    node = {"version": "0", "name": "simulated", "abilities": {}, "gpus": gpus, "environment": {}, "holding": []}
    token = board.admin("token", "create", "--role", "agent", "--name", "simulated")
    Client(board.address, token).change("POST", "/api/v1/agent/register", node)


def call(board: Board, method: str, requests: list[tuple[str, object]]) -> float:
    times = []
    for path, body in requests:
        start = time.perf_counter()
        board.client.change(method, path, body)
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def survey(board: Board, history: Simulated, choice: random.Random) -> dict[str, float]:
    """Medians, in milliseconds."""
    register_node(board, history.archs)
    latest = [next(history) for _ in range(REPEATS)]
    runs = [board.client.upload(run) for run in latest]
    old = choice.sample(range(1, runs[0] // 2), 2 * REPEATS)
    failures = [board.client.json(f"/api/v1/runs/{run}/findings?kind=new_failure")["items"][0]["test"] for run in runs]
    on_failures = [(run, {"test": test}) for run, test in zip(runs, failures)]
    commit = commit_id(latest[0].commit - 1)
    calls: dict[str, tuple[str, list[tuple[str, object]]]] = {
        "Queue a job": (
            "POST",
            [
                (f"{API}/jobs", {"suite": "large", "archs": [run.arch], "branch": "main", "commit": commit})
                for run in latest
            ],
        ),
        "Rerun a test": ("POST", [(f"/api/v1/runs/{run}/rerun", test) for run, test in on_failures]),
        "Start a bisection": ("POST", [(f"/api/v1/runs/{run}/bisect", test) for run, test in on_failures]),
        "Accept a run's new failures": (
            "POST",
            [(f"/api/v1/runs/{run}/acceptances", {"kind": "new_failure", "reason": "simulated"}) for run in runs],
        ),
        "File a known issue": ("POST", [(f"{API}/known-issues", known_issue(test)) for test in failures]),
        "Withdraw an old run": ("DELETE", [(f"/api/v1/runs/{run}", None) for run in old[:REPEATS]]),
    }
    found = {name: call(board, method, requests) for name, (method, requests) in calls.items()}

    agent, server = (str(board.binaries / f"gfxboard-{part}") for part in ["agent", "server"])
    backup = board.data.with_name("backup")
    commands = [
        [[agent, "history", test, "--project", PROJECT, "--suite", "large"] for test in failures],
        [[agent, "verdict", commit_id(latest[0].commit - 2), "--project", PROJECT]] * REPEATS,
        [[server, "audit", *board.options]] * REPEATS,
        [[server, "withdraw", str(run), *board.options] for run in old[REPEATS:]],
        [[server, "reread", str(run), *board.options] for run in runs],
        [[server, "reindex", *board.options]],
        *([] if board.database else [[[server, "backup", str(backup), *board.options]]]),
    ]
    for each in commands:
        found[f"`{each[0][0].rpartition('/')[2]} {each[0][1]}`"] = milliseconds(each, board.environment())
    shutil.rmtree(backup, ignore_errors=True)
    return found


def compare(large: Board, history: Simulated, cluster: str | None, seed: int) -> None:
    """Sets a large history beside a small one. It leaves gaps in the large one, and so comes last."""
    small, few = Board(large.binaries, large.data.with_name("small"), cluster), Simulated(FEW_TESTS, 12, seed)
    try:
        for _ in range(FEW_RUNS):
            small.client.upload(next(few))
        on_small, on_large = survey(small, few, random.Random(seed)), survey(large, history, random.Random(seed))
    finally:
        small.stop()
    table(
        "Changes and commands, as medians in ms.",
        ["", f"{FEW_RUNS} runs of {FEW_TESTS:,} tests", "The large history"],
        ([name, figure(on_small[name]), figure(on_large[name])] for name in on_small),
    )
