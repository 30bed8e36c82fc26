"""The same work done by gfxboard, by ClickHouse and by SQLite with a row for each result.

A peer is handed parsed results in-process. gfxboard is handed the report itself, over HTTP.
"""

import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from board import API, Board
from chdb.session import Session
from histories import FAIL, PASS, Run, gtest_xml

Action = Callable[[], object]
Results = list[tuple[str, int]]
Cases = list[tuple[str, int, int]]
FLAKY_RUNS = 50
PAGE = 100


class Contender(ABC):
    """Runs are numbered from 1. A `store` method prepares its input, and returns the part to be timed."""

    name: str

    def cpu_seconds(self) -> float:
        return time.process_time()

    def settle(self) -> None:
        """Waits for any work in the background, which would slow the next contender."""

    @abstractmethod
    def store(self, number: int, run: Run, results: Results) -> Action: ...
    @abstractmethod
    def store_timed(self, number: int, cases: Cases) -> Action: ...
    @abstractmethod
    def flakiest(self, newest: int, archs: int) -> object: ...
    @abstractmethod
    def new_failures(self, old: int, new: int) -> object: ...
    @abstractmethod
    def history(self, test: str) -> object: ...
    @abstractmethod
    def first_failures(self, run: int) -> object: ...
    @abstractmethod
    def size(self) -> int:
        """The bytes that it takes once it is at rest."""

    @abstractmethod
    def reopen(self) -> None: ...
    @abstractmethod
    def close(self) -> None: ...


class Gfxboard(Contender):
    def __init__(self, board: Board) -> None:
        self.board = board
        self.name = f"gfxboard on {'PostgreSQL' if board.database else 'SQLite'}"

    def cpu_seconds(self) -> float:
        return self.board.cpu_seconds()

    def store(self, number: int, run: Run, results: Results) -> Action:
        return lambda: self.board.client.upload(run)

    def store_timed(self, number: int, cases: Cases) -> Action:
        run = Run(number, "gfx942", gtest_xml(cases))
        return lambda: self.board.client.upload(run, "small")

    def flakiest(self, newest: int, archs: int) -> object:
        return self.board.client.get(f"{API}/flaky?suite=large&runs={-(-FLAKY_RUNS // archs)}&limit={PAGE}")

    def new_failures(self, old: int, new: int) -> object:
        return self.board.client.get(f"{API}/compare?old={old}&new={new}&change=new_failure&limit={PAGE}")

    def history(self, test: str) -> object:
        return self.board.client.get(f"{API}/history?{urlencode({'suite': 'large', 'test': test, 'limit': PAGE})}")

    def first_failures(self, run: int) -> object:
        return self.board.client.get(f"/api/v1/runs/{run}/results?outcome=fail&limit={PAGE}")

    def size(self) -> int:
        return self.board.database_bytes() - self.board.empty_bytes

    def reopen(self) -> None:
        self.board.stop()
        self.board.start()

    def close(self) -> None:
        self.board.stop()


class SqliteRows(Contender):
    name = "SQLite rows"

    def __init__(self, file: Path) -> None:
        self.file = file
        self.db = self.connect()
        self.ids: dict[str, int] = {}
        self.db.executescript(f"""
            CREATE TABLE tests (id INTEGER PRIMARY KEY, name TEXT UNIQUE);
            CREATE TABLE runs (id INTEGER PRIMARY KEY, arch TEXT, revision INTEGER);
            CREATE TABLE results (run INTEGER, test INTEGER, outcome INTEGER, PRIMARY KEY (run, test)) WITHOUT ROWID;
            CREATE INDEX failures ON results (run, test) WHERE outcome = {FAIL};
            CREATE TABLE timed (run INTEGER, test INTEGER, outcome INTEGER, ms INTEGER, PRIMARY KEY (run, test))
                WITHOUT ROWID;""")

    def connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.file)
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -262144")
        return db

    def id(self, name: str) -> int:
        if name not in self.ids:
            self.ids[name] = len(self.ids)
            self.db.execute("INSERT INTO tests VALUES (?, ?)", (self.ids[name], name))
        return self.ids[name]

    def store(self, number: int, run: Run, results: Results) -> Action:
        def insert() -> None:
            with self.db:
                self.db.execute("INSERT INTO runs VALUES (?, ?, ?)", (number, run.arch, run.commit))
                rows = [(number, self.id(name), outcome) for name, outcome in results]
                self.db.executemany("INSERT INTO results VALUES (?, ?, ?)", rows)

        return insert

    def store_timed(self, number: int, cases: Cases) -> Action:
        def insert() -> None:
            with self.db:
                rows = [(number, self.id(name), outcome, ms) for name, outcome, ms in cases]
                self.db.executemany("INSERT INTO timed VALUES (?, ?, ?, ?)", rows)

        return insert

    def flakiest(self, newest: int, archs: int) -> object:
        return self.db.execute(
            f"""SELECT name, arch, mends FROM (
                    SELECT was.test, arch, count(*) AS mends FROM results was INDEXED BY failures
                    JOIN runs ON runs.id = was.run
                    JOIN results next ON next.run = was.run + ? AND next.test = was.test AND next.outcome = {PASS}
                    WHERE was.outcome = {FAIL} AND was.run > ? GROUP BY was.test, arch ORDER BY mends DESC LIMIT {PAGE}
                ) JOIN tests ON tests.id = test""",
            (archs, newest - FLAKY_RUNS),
        ).fetchall()

    def new_failures(self, old: int, new: int) -> object:
        return self.db.execute(
            f"""SELECT name FROM tests WHERE id IN (
                    SELECT test FROM results INDEXED BY failures WHERE run = ? AND outcome = {FAIL}
                    EXCEPT SELECT test FROM results INDEXED BY failures WHERE run = ? AND outcome = {FAIL})""",
            (new, old),
        ).fetchall()

    def history(self, test: str) -> object:
        return self.db.execute(
            f"""SELECT arch, revision, outcome FROM runs CROSS JOIN results ON run = runs.id
                AND test = (SELECT id FROM tests WHERE name = ?) ORDER BY runs.id DESC LIMIT {PAGE}""",
            (test,),
        ).fetchall()

    def first_failures(self, run: int) -> object:
        return self.db.execute(
            f"""SELECT name FROM results INDEXED BY failures JOIN tests ON tests.id = test
                WHERE run = ? AND outcome = {FAIL} LIMIT {PAGE}""",
            (run,),
        ).fetchall()

    def size(self) -> int:
        self.reopen()
        return self.file.stat().st_size

    def reopen(self) -> None:
        self.close()
        self.db = self.connect()

    def close(self) -> None:
        self.db.close()


class Engine:
    """A process can run only one ClickHouse, so both schemas share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.session: Any = Session(str(folder))

    def ask(self, query: str) -> bytes:
        return bytes(self.session.query(query, "TSV").bytes())

    def reopen(self) -> None:
        self.close()
        self.session = Session(str(self.folder))

    def close(self) -> None:
        self.session.close()


class ClickHouse(Contender):
    """One of two schemas: by name and then run, or by run and then a number for each name. It syncs nothing to disk."""

    def __init__(self, engine: Engine, numbered: bool) -> None:
        self.engine, self.numbered, self.database = engine, numbered, "numbered" if numbered else "named"
        self.name = f"ClickHouse by {'number' if numbered else 'name'}"
        engine.ask(f"CREATE DATABASE {self.database}")
        test, order = (
            ("UInt32 CODEC(Delta, ZSTD)", "run, test") if numbered else ("String CODEC(ZSTD)", "test, arch, run")
        )
        columns = f"run UInt32 CODEC(Delta, ZSTD), arch LowCardinality(String), test {test}, outcome UInt8 CODEC(ZSTD)"
        self.ask(f"CREATE TABLE {self.database}.results ({columns}) ENGINE MergeTree ORDER BY ({order})")
        self.ask(
            f"CREATE TABLE {self.database}.timed ({columns}, ms UInt32 CODEC(ZSTD)) ENGINE MergeTree ORDER BY ({order})"
        )
        self.ask(
            f"CREATE TABLE {self.database}.tests (test UInt32 CODEC(Delta, ZSTD), name String CODEC(ZSTD)) ENGINE MergeTree ORDER BY test"
        )
        self.ids: dict[str, int] = {}

    def ask(self, query: str) -> bytes:
        return self.engine.ask(query)

    def settle(self) -> None:
        while int(self.ask("SELECT count() FROM system.merges")):
            time.sleep(0.05)

    def source(self, label: str, structure: str, rows: list[str]) -> str:
        file = self.engine.folder.with_name(f"{label}.tsv")
        file.write_text("\n".join(rows))
        return f"file('{file}', TSV, '{structure}')"

    def insert(self, table: str, number: int, arch: str, rows: list[tuple[str, str]], structure: str) -> Action:
        def escaped(name: str) -> str:
            return name.replace("\\", "\\\\").replace("\t", "\\t").replace("\r", "\\r")

        source = self.source(
            "results", f"name String, {structure}", [f"{escaped(name)}\t{rest}" for name, rest in rows]
        )
        if not self.numbered:
            return lambda: self.ask(f"INSERT INTO {self.database}.{table} SELECT {number}, '{arch}', * FROM {source}")
        # New names are numbered outside the timing, which favours this schema.
        if new := [
            f"{self.ids.setdefault(name, len(self.ids))}\t{escaped(name)}" for name, _ in rows if name not in self.ids
        ]:
            self.ask(
                f"INSERT INTO {self.database}.tests SELECT * FROM {self.source('names', 'test UInt32, name String', new)}"
            )
        values = f"{number}, '{arch}', test, given.* EXCEPT name FROM {source} AS given JOIN {self.database}.tests USING name"
        return lambda: self.ask(f"INSERT INTO {self.database}.{table} SELECT {values}")

    def store(self, number: int, run: Run, results: Results) -> Action:
        rows = [(name, str(outcome)) for name, outcome in results]
        return self.insert("results", number, run.arch, rows, "outcome UInt8")

    def store_timed(self, number: int, cases: Cases) -> Action:
        rows = [(name, f"{outcome}\t{ms}") for name, outcome, ms in cases]
        return self.insert("timed", number, "gfx942", rows, "outcome UInt8, ms UInt32")

    def named(self, query: str) -> bytes:
        return self.ask(
            f"SELECT * FROM {self.database}.tests JOIN ({query}) AS found USING test" if self.numbered else query
        )

    def flakiest(self, newest: int, archs: int) -> object:
        return self.named(f"""
            SELECT test, arch, arrayCount(run -> NOT has(failed, run + {archs}) AND run + {archs} <= {newest}, failed) AS mends
            FROM (SELECT test, arch, groupArray(run) AS failed FROM {self.database}.results
                  WHERE run > {newest - FLAKY_RUNS} AND outcome = {FAIL} GROUP BY test, arch)
            ORDER BY mends DESC LIMIT {PAGE}""")

    def new_failures(self, old: int, new: int) -> object:
        failures = f"SELECT test FROM {self.database}.results WHERE run IN ({old}, {new}) AND outcome = {FAIL}"
        return self.named(f"{failures} GROUP BY test HAVING min(run) = {new}")

    def history(self, test: str) -> object:
        name = "'" + test.replace("\\", "\\\\").replace("'", "\\'") + "'"
        key = f"(SELECT test FROM {self.database}.tests WHERE name = {name})" if self.numbered else name
        return self.ask(
            f"SELECT run, arch, outcome FROM {self.database}.results WHERE test = {key} ORDER BY run DESC LIMIT {PAGE}"
        )

    def first_failures(self, run: int) -> object:
        return self.named(
            f"SELECT test FROM {self.database}.results WHERE run = {run} AND outcome = {FAIL} LIMIT {PAGE}"
        )

    def size(self) -> int:
        self.ask(f"OPTIMIZE TABLE {self.database}.results FINAL")
        return int(
            self.ask(f"SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = '{self.database}'")
        )

    def reopen(self) -> None:
        self.engine.reopen()

    def close(self) -> None:
        self.ask(f"DROP DATABASE {self.database}")
