"""Times the command lines on a small and a large input, and what the agent adds to running a suite."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from board import PROJECT, Board, commit_id
from histories import Simulated
from timing import figure, table

REPEATS = 9
SAMPLE = Path(__file__).parents[2] / "test-suites" / "samples" / "lane-masks"


def milliseconds(commands: list[list[str]], environment: dict[str, str]) -> float:
    times = []
    for command in commands:
        start = time.perf_counter()
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, check=False)
        times.append((time.perf_counter() - start) * 1000)
        # For all but the server, status 1 is that of tests that failed.
        if done.returncode not in ([0] if command[0].endswith("gfxboard-server") else [0, 1]):
            raise RuntimeError(f"{command}: {done.stderr.decode()}")
    return statistics.median(times)


def on_reports(agent: str, scratch: Path, tests: int, seed: int, environment: dict[str, str]) -> dict[str, float]:
    history = Simulated(tests, 1, seed)
    old, new = scratch / "old.sum", scratch / "new.sum"
    for file in [old, new]:
        file.write_bytes(next(history).report)
    where = ["--project", PROJECT, "--suite", f"s{tests}", "--arch", "gfx942", "--branch", "main"]
    commands = {
        "inspect": [[agent, "inspect", str(new)]] * REPEATS,
        "inspect --json": [[agent, "inspect", "--json", str(new)]] * REPEATS,
        "diff": [[agent, "diff", str(old), str(new)]] * REPEATS,
        "upload": [[agent, "upload", str(new), *where, "--commit", commit_id(run)] for run in range(1, REPEATS + 1)],
    }
    return {name: milliseconds(each, environment) for name, each in commands.items()}


def overhead(agent: str, scratch: Path) -> None:
    source, work = Path(shutil.copytree(SAMPLE, scratch / "source")), scratch / "work"
    for git in [["init"], ["add", "."], ["-c", "user.name=b", "-c", "user.email=b@example.org", "commit", "-m", "b"]]:
        subprocess.run(["git", *git], cwd=source, check=True, capture_output=True)
    run = [agent, "run", str(source / "suite.toml"), "--source", str(source), "--work-dir", str(work)]
    first = milliseconds([run], {})
    binary = next(file for file in work.rglob("*") if file.is_file() and os.access(file, os.X_OK))
    built_at = binary.stat().st_mtime_ns
    again, bare = milliseconds([run] * REPEATS, {}), milliseconds([[str(binary)]] * REPEATS, {})
    rebuilt = "compiled it again" if binary.stat().st_mtime_ns != built_at else "compiled nothing"
    print(
        f"\nA GoogleTest sample takes {figure(bare)} ms bare. `run` took {figure(first)} ms with its build, "
        f"and then {figure(again)} ms, having {rebuilt}."
    )


def main(binaries: Path, scratch: Path, seed: int) -> None:
    board, agent = Board(binaries, scratch / "data"), str(binaries / "gfxboard-agent")
    try:
        small, large = (on_reports(agent, scratch, tests, seed, board.environment()) for tests in [200, 100_000])
        rows = [[f"`{name}`", figure(small[name]), figure(large[name])] for name in small]
        table("gfxboard-agent, in ms.", ["Command", "200 results", "100,000 results"], rows)
        others = [[agent, "suites"], [agent, "doctor"]]
        table(
            "Other commands.",
            ["Command", "ms"],
            ([f"`{Path(each[0]).name} {each[1]}`", figure(milliseconds([each] * REPEATS, {}))] for each in others),
        )
        overhead(agent, scratch)
    finally:
        board.stop()
