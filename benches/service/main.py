"""Benchmarks the release binaries. `./dev bench` builds them, starts PostgreSQL and runs this."""

import argparse
import itertools
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import commands
import contest
import histories
import scale

PARTS = ["peers", "scale", "commands"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("binaries", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", choices=PARTS, action="append", help="run just this part")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--history", type=Path, help="for the peers, a folder of DejaGnu summaries named COMMIT-ARCH.sum"
    )
    parser.add_argument("--runs", type=int, default=10_000, help="for scale, how many runs of 100,000 results to store")
    parser.add_argument(
        "--archs", type=int, default=12, choices=range(1, 13), help="for scale, how many share the runs"
    )
    parser.add_argument("--postgres", action="store_true", help="for scale, use PostgreSQL in place of SQLite")
    options = parser.parse_args()
    cluster = os.environ["GFXBOARD_TEST_POSTGRES"]

    def history() -> Iterable[histories.Run]:
        if options.history:
            return histories.from_folder(options.history)
        return itertools.islice(histories.Simulated(100_000, 4, options.seed), 100)

    print(f"{os.cpu_count()} cores. The data is simulated, with seed {options.seed}, except for any --history.")
    for part in options.only or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            if part == "peers":
                contest.main(options.binaries, Path(scratch), cluster, history, options.seed)
            elif part == "scale":
                size = scale.Size(options.runs, options.archs)
                scale.main(options.binaries, Path(scratch), cluster, options.postgres, size, options.seed)
            else:
                commands.main(options.binaries, Path(scratch), options.seed)


if __name__ == "__main__":
    main()
