"""Times the calls that change things, and the commands that read or rework a whole history."""

import random
import statistics
import tempfile
import uuid
from pathlib import Path

import routes
from board import PROJECT, Board, commit_id, new_database
from changes import Changes
from commands import milliseconds
from histories import Simulated
from timing import figure, table

REPEATS = 5
FEW_RUNS, FEW_TESTS = 120, 12_000


def survey(board: Board, history: Simulated, cluster: str, choice: random.Random) -> dict[str, float]:
    """Medians, in milliseconds."""
    board.reconnect()
    latest = [next(history) for _ in range(REPEATS)]
    runs = [board.client.upload(run) for run in latest]
    old = choice.sample(range(len(history.archs), runs[0] // 2), 3 * REPEATS)
    changes = Changes(board, history)
    for _ in range(REPEATS):
        changes.make_all(old)
    found = {route: statistics.median(times) for route, times in changes.times.items()}

    agent, server = (str(board.binaries / f"gfxboard-{part}") for part in ["agent", "server"])
    tests = [name.decode() for name in choice.sample(history.names, REPEATS)]
    names = [uuid.uuid4().hex for _ in range(REPEATS)]
    on_server: dict[str, list[list[str]]] = {
        "project add": [[name] for name in names],
        "project set": [[name, "--default-branch", "main"] for name in names],
        "token create": [["--role", "read", "--name", name] for name in names],
        "token revoke": [[name] for name in names],
        **dict.fromkeys(["project list", "token list", "sign-in-link", "audit"], [[]] * REPEATS),
        "withdraw": [[str(run)] for run in old],
        "reread": [[str(run)] for run in runs],
        "reindex": [[]],
    }
    commands = {
        "gfxboard-agent history": [
            [agent, "history", test, "--project", PROJECT, "--suite", "large"] for test in tests
        ],
        "gfxboard-agent verdict": [[agent, "verdict", commit_id(latest[0].commit - 2), "--project", PROJECT]] * REPEATS,
    }
    for verb, each in on_server.items():
        commands[f"gfxboard-server {verb}"] = [[server, *verb.split(), *rest, *board.options] for rest in each]
    with tempfile.TemporaryDirectory() as scratch:
        if not board.database:
            backup, copy = str(Path(scratch, "backup")), ["--data", str(Path(scratch, "copy"))]
            commands["gfxboard-server backup"] = [[server, "backup", backup, *board.options]]
            commands["gfxboard-server restore"] = [[server, "restore", backup, *copy]]
            commands["gfxboard-server move"] = [[server, "move", "--to-database", new_database(cluster), *copy]]
        return found | {name: milliseconds(each, board.environment()) for name, each in commands.items()}


def compare(large: Board, history: Simulated, cluster: str, seed: int) -> None:
    """Sets a large history beside a small one. It leaves gaps in the large one, and so comes last."""
    small, few = large.another("small"), Simulated(FEW_TESTS, 12, seed)
    try:
        for _ in range(FEW_RUNS):
            small.client.upload(next(few))
        on_small = survey(small, few, cluster, random.Random(seed))
        on_large = survey(large, history, cluster, random.Random(seed))
    finally:
        small.stop()
    table(
        "Changes and commands, as medians in ms.",
        ["", f"{FEW_RUNS} runs of {FEW_TESTS:,} tests", "The large history"],
        ([f"`{name}`", figure(on_small[name]), figure(on_large[name])] for name in on_small),
    )
    routes.check_all_timed(large.binaries, on_large)
