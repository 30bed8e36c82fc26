"""A release build of gfxboard-server, driven over HTTP."""

import http.client
import json
import os
import re
import sqlite3
import subprocess
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from histories import Run

PROJECT = "bench"
API = f"/api/v1/projects/{PROJECT}"


def commit_id(number: int) -> str:
    return f"{number:08x}" * 5


def commit_date(number: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_700_000_000 + 600 * number))


def process_cpu_seconds(pid: int) -> float:
    """Linux's clock for all the threads of another process."""
    return time.clock_gettime(~pid << 3 | 2)


def psql(database: str, statement: str) -> str:
    command = ["psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", database, "--command", statement]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def new_database(cluster: str) -> str:
    name = f"bench_{uuid.uuid4().hex}"
    psql(f"{cluster}/postgres", f"CREATE DATABASE {name}")
    return f"{cluster}/{name}"


class Client:
    """One kept-alive connection."""

    def __init__(self, address: str, token: str) -> None:
        self.connection = http.client.HTTPConnection(address)
        self.headers = {"Authorization": f"Bearer {token}"}

    def send(self, method: str, path: str, body: bytes | None = None, kind: str = "text/plain") -> tuple[int, bytes]:
        self.connection.request(method, path, body, self.headers | {"Content-Type": kind})
        response = self.connection.getresponse()
        return response.status, response.read()

    def get(self, path: str) -> bytes:
        status, body = self.send("GET", path)
        if status != 200:
            raise RuntimeError(f"{path}: {status} {body[:300]!r}")
        return body

    def json(self, path: str) -> Any:
        return json.loads(self.get(path))

    @staticmethod
    def place(run: Run, suite: str) -> dict[str, object]:
        commits = {"commit": commit_id(run.commit), "parents": commit_id(run.commit - 1)}
        return {"suite": suite, "arch": run.arch, "branch": "main", "committed_at": commit_date(run.commit), **commits}

    def try_upload(self, run: Run, suite: str, **query: object) -> tuple[int, bytes]:
        return self.send("POST", f"{API}/runs?{urlencode(self.place(run, suite) | query)}", run.report)

    def upload(self, run: Run, suite: str = "large", **query: object) -> int:
        status, body = self.try_upload(run, suite, **query)
        if status != 201:
            raise RuntimeError(f"an upload was refused: {status} {body[:300]!r}")
        return int(json.loads(body)["id"])

    def withdraw(self, run: int) -> None:
        status, body = self.send("DELETE", f"/api/v1/runs/{run}")
        if status >= 400:
            raise RuntimeError(f"run {run} was not withdrawn: {status} {body[:300]!r}")


class Board:
    """On SQLite or, given the address of a PostgreSQL cluster, on a new database there."""

    def __init__(self, binaries: Path, data: Path, cluster: str | None = None) -> None:
        self.binaries, self.data, self.cluster = binaries, data, cluster
        self.database = new_database(cluster) if cluster else None
        self.options = ["--data", str(data), *(["--database-url", self.database] if self.database else [])]
        self.repository = str(data / "no-repository")
        self.admin("project", "add", PROJECT, "--repo", self.repository)
        self.token = self.admin("token", "create", "--role", "admin", "--name", "bench")
        self.empty_bytes = self.database_bytes()
        self.start()

    def another(self, name: str) -> "Board":
        """An empty server on the same kind of database."""
        return Board(self.binaries, self.data.with_name(name), self.cluster)

    def admin(self, *arguments: str) -> str:
        command = [str(self.binaries / "gfxboard-server"), *arguments, *self.options]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def start(self) -> None:
        command = [str(self.binaries / "gfxboard-server"), "serve", "--listen", "127.0.0.1:0", *self.options]
        # Only the newest raw reports are read, and those of a billion results would take some 15 GB.
        command += ["--max-files-size=1GB", "--expiry-interval=30s"]
        command += ["--suites", str(Path(__file__).with_name("suites"))]
        with (self.data / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        self.address = next(line for line in self.process.stdout or [] if "listening" in line).split("//")[1].strip()
        self.client = self.connect()
        self.client.get("/healthz")

    def stop(self) -> None:
        self.client.connection.close()
        self.process.terminate()
        self.process.wait()

    def connect(self) -> Client:
        return Client(self.address, self.token)

    def reconnect(self) -> None:
        """The server hangs up on a connection that has been idle for long, and a closed one opens again by itself."""
        self.client.connection.close()

    def environment(self) -> dict[str, str]:
        """What leads gfxboard-agent here."""
        return {"GFXBOARD_URL": f"http://{self.address}", "GFXBOARD_TOKEN": self.token}

    def cpu_seconds(self) -> float:
        """The server's, and that of the PostgreSQL processes that serve it."""
        seconds = process_cpu_seconds(self.process.pid)
        for pid in filter(str.isdigit, os.listdir("/proc") if self.database else []):
            try:
                if str(self.database).rpartition("/")[2].encode() in Path(f"/proc/{pid}/cmdline").read_bytes()[:80]:
                    seconds += process_cpu_seconds(int(pid))
            except OSError:
                continue
        return seconds

    def peak_megabytes(self) -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0]) / 1024

    def number(self, query: str) -> int:
        """Asks the server's database."""
        if self.database:
            return int(psql(self.database, query))
        with closing(sqlite3.connect(self.data / "gfxboard.sqlite")) as db:
            return int(db.execute(query).fetchone()[0])

    def database_bytes(self) -> int:
        """Tables and indexes, without either database's write-ahead log."""
        if self.database:
            return self.number("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables")
        return self.number("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
