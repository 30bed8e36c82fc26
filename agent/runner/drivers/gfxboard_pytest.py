"""Lets gfxboard-agent follow pytest, choose its tests, and keep their results through a crash.

The agent puts this file in a launch's own folder, beside `wanted.txt` if only some tests are to run.
"""

from __future__ import annotations

import faulthandler
import json
import os
import re
import signal
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
REPORT = FOLDER / "results" / "pytest.xml"

# A pytest that a test starts is that test's own business.
os.environ["PYTEST_PLUGINS"] = ",".join(
    plugin for plugin in os.environ.get("PYTEST_PLUGINS", "").split(",") if plugin != __name__
)


def identify(nodeid: str) -> tuple[str, str]:
    """A test's name and group, as they come out of pytest's JUnit XML."""
    address, bracket, parameters = nodeid.partition("[")
    path, *names = address.split("::")
    module = re.sub(r"\.py$", "", path)
    parts = [part for part in (module.replace("/", "."), *names) if part]
    return ".".join(parts) + bracket + parameters, ".".join(parts[:-1])


def is_over(phases: list[pytest.TestReport]) -> bool:
    """Whether the latest attempt has ended, and is not to be rerun."""
    attempt: list[pytest.TestReport] = []
    for phase in phases:
        attempt = [phase] if phase.when == "setup" else [*attempt, phase]
    # pytest-xdist reports a worker's crash in a phase called "???".
    return str(phases[-1].when) in ("teardown", "???") and not was_rerun(attempt)


def was_rerun(phases: list[pytest.TestReport]) -> bool:
    return any(str(phase.outcome) == "rerun" for phase in phases)


def verdict(phases: list[pytest.TestReport]) -> dict[str, str]:
    for phase in phases:
        if phase.failed:
            return {"outcome": "fail", "kind": "assertion" if phase.when == "call" else "error"}
    for phase in phases:
        if phase.skipped:
            excuse = getattr(phase, "wasxfail", None)
            return {"outcome": "skip" if excuse is None or "[NOTRUN]" in excuse else "xfail"}
    return {"outcome": "flaky" if was_rerun(phases) else "pass"}


def explanation(phases: list[pytest.TestReport]) -> str:
    for phase in phases:
        if isinstance(phase.longrepr, tuple):
            return phase.longrepr[2]
        if phase.longrepr:
            return phase.longreprtext
    return ""


class Follower:
    def __init__(self) -> None:
        self.console = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="backslashreplace")
        self.phases: dict[str, list[pytest.TestReport]] = {}
        self.finished = 0
        # The agent stops a test that hangs with SIGTERM, and this shows where it was.
        faulthandler.register(signal.SIGTERM, file=self.console, chain=True)
        self.say("session began")

    def say(self, line: str) -> None:
        print(f"\ngfxboard: {line}", file=self.console, flush=True)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if session.config.option.collectonly:
            for item in session.items:
                self.say(f"listed {identify(item.nodeid)[0]}")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not session.config.option.collectonly and self.finished < session.testscollected:
            self.say("session gave up")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.say(f"started {identify(nodeid)[0]}")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        phases = self.phases.setdefault(report.nodeid, [])
        phases.append(report)
        if is_over(phases):
            self.finish(report.nodeid, self.phases.pop(report.nodeid))

    def finish(self, nodeid: str, phases: list[pytest.TestReport]) -> None:
        name, group = identify(nodeid)
        brief = {"test": name, **verdict(phases)}
        duration_ms = round(1000 * sum(phase.duration for phase in phases))
        result = {**brief, "group": group, "duration_ms": duration_ms, "message": explanation(phases)}
        # The agent reads this only if pytest dies before it writes its own report, so it is never closed.
        with open(FOLDER / "journal.json", "a", encoding="utf-8") as journal:
            separator = "," if journal.tell() else '{"gfxboard": 1, "results": ['
            journal.write(separator + json.dumps(result) + "\n")
        self.finished += 1
        self.say(f"finished {json.dumps(brief)}")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        return
    config.pluginmanager.register(Follower())
    # Where a step starts pytest several times, each start keeps its results.
    if REPORT.exists():
        REPORT.rename(REPORT.with_name(f"before-{os.getpid()}.xml"))
    if not config.option.collectonly:
        config.option.xmlpath = str(REPORT)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    listing = FOLDER / "wanted.txt"
    if listing.exists():
        wanted = set(listing.read_text(encoding="utf-8").split("\n"))
        items[:] = [item for item in items if identify(item.nodeid)[0] in wanted]
