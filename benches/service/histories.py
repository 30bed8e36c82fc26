"""Histories to measure on: seeded ones of our own, and folders of real DejaGnu summaries."""

import itertools
import lzma
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PASS, FAIL, SKIP = range(3)
VERDICTS = [b"PASS: ", b"FAIL: ", b"UNSUPPORTED: "]
TOTALS = [b"expected passes", b"unexpected failures", b"unsupported tests"]
ARCHS = "gfx90a gfx942 gfx1100 gfx1201 gfx908 gfx950 gfx1030 gfx1101 gfx1102 gfx1150 gfx1151 gfx1200".split()
TERMS = (
    "attach barrier block breakpoint buffer cache call copy core detach device dispatch displaced exec fault fence "
    "flush fork grid group halt host index launch load lock mask module queue read reset resume scratch shared spill "
    "stack stop store stream trap vector wait write"
).split()


@dataclass(frozen=True)
class Run:
    commit: int
    arch: str
    report: bytes


def results(run: Run) -> list[tuple[str, int]]:
    """A summary's results, parsed ahead of time for the peers, whose figures leave parsing out."""
    outcomes = dict.fromkeys(["PASS", "XFAIL", "KFAIL"], PASS) | dict.fromkeys(["UNSUPPORTED", "UNTESTED"], SKIP)
    outcomes |= dict.fromkeys(["FAIL", "UNRESOLVED", "XPASS", "KPASS"], FAIL)
    lines = (line.partition(": ") for line in run.report.decode(errors="replace").split("\n"))
    return list({name: outcomes[verdict] for verdict, _, name in lines if verdict in outcomes}.items())


def from_folder(folder: Path) -> Iterator[Run]:
    """Takes files named COMMIT-ARCH.sum or COMMIT-ARCH.sum.xz, where COMMIT is a number."""
    for path in sorted(folder.glob("*.sum*")):
        commit, _, arch = path.name.partition(".")[0].partition("-")
        content = path.read_bytes()
        yield Run(int(commit) + 1, arch, lzma.decompress(content) if path.suffix == ".xz" else content)


class Simulated:
    """An endless history with a steady 1% of failures and 3% of skips, and 1% of names replaced every 200 runs.

    From one run of an arch to its next, 25 tests in 100,000 break and as many are mended, and a fixed 0.5% of the
    tests each fail one time in ten.
    """

    def __init__(self, tests: int, archs: int, seed: int) -> None:
        self.random = random.Random(seed)
        self.archs = ARCHS[:archs]
        self.scripts: list[bytes] = []
        while len(self.scripts) < tests:
            script = f"gpu.{self.words(1, '')}/{self.words(2, '-')}-{len(self.scripts) % 97}.exp".encode()
            self.scripts += [script] * self.random.randint(5, 150)
        del self.scripts[tests:]
        self.names = [self.name(test) for test in range(tests)]
        chosen = self.random.sample(range(tests), tests * 45 // 1000)
        self.skipped, self.flaky = set(chosen[: tests * 3 // 100]), chosen[tests * 4 // 100 :]
        self.broken = {arch: chosen[tests * 3 // 100 : tests * 4 // 100] for arch in self.archs}
        self.lines = [self.line(test) for test in range(tests)]
        self.count = itertools.count()

    def words(self, count: int, between: str) -> str:
        return between.join(self.random.choices(TERMS, k=count))

    def name(self, test: int) -> bytes:
        phrase = self.words(self.random.randint(3, 8), " ")
        return self.scripts[test] + f": {TERMS[test // 9 % len(TERMS)]}={test // 9 % 8}: {phrase}".encode()

    def line(self, test: int, verdict: int | None = None) -> bytes:
        script = self.scripts[test]
        heading = b"" if test and self.scripts[test - 1] is script else b"Running /src/testsuite/%s ...\n" % script
        usual = SKIP if test in self.skipped else PASS
        return heading + VERDICTS[usual if verdict is None else verdict] + self.names[test]

    def __iter__(self) -> Iterator[Run]:
        return self

    def __next__(self) -> Run:
        number, tests = next(self.count), len(self.names)
        if number and number % 200 == 0:
            for test in self.random.sample(range(tests), tests // 100):
                self.names[test] = self.name(test)
                self.lines[test] = self.line(test)
        arch = self.archs[number % len(self.archs)]
        broken = self.broken[arch]
        for _ in range(max(1, tests // 4000)):
            broken[self.random.randrange(len(broken))] = self.random.randrange(tests)
        failing = {*broken, *(test for test in self.flaky if self.random.random() < 0.1)} - self.skipped

        lines = self.lines.copy()
        for test in failing:
            lines[test] = self.line(test, FAIL)
        counts = [tests - len(failing) - len(self.skipped), len(failing), len(self.skipped)]
        lines[0] = b"Native configuration is x86_64-pc-linux-gnu\n\n\t\t=== gpu tests ===\n\n" + lines[0]
        lines += [b"\n\t\t=== gpu Summary ===\n", *(b"# of %s\t\t%d" % pair for pair in zip(TOTALS, counts)), b""]
        return Run(number // len(self.archs) + 1, arch, b"\n".join(lines))


def timed_cases(seed: int, run: int) -> list[tuple[str, int, int]]:
    """A 2,000-test GoogleTest suite: each case's name, outcome and milliseconds."""
    names, times = random.Random(seed), random.Random(seed + run)
    cases = (f"{TERMS[index // 50].title()}.{'_'.join(names.choices(TERMS, k=3))}_{index}" for index in range(2000))
    return [(name, FAIL if times.random() < 0.01 else PASS, int(times.expovariate(1 / 80))) for name in cases]


def gtest_xml(cases: list[tuple[str, int, int]]) -> bytes:
    failures = sum(outcome == FAIL for _, outcome, _ in cases)
    lines = [f'<testsuites tests="{len(cases)}" failures="{failures}" disabled="0" errors="0" name="AllTests">']
    for suite, members in itertools.groupby(cases, key=lambda case: case[0].partition(".")[0]):
        lines.append(f'<testsuite name="{suite}">')
        for line, (name, outcome, milliseconds) in enumerate(members):
            failure = '<failure message="unit.cpp:9&#x0A;Value of: ok()" type=""/>' if outcome == FAIL else ""
            lines.append(
                f'<testcase name="{name.partition(".")[2]}" file="{suite}.cpp" line="{line * 9}" status="run" '
                f'result="completed" time="{milliseconds / 1000}" timestamp="2026-05-04T12:00:00.000" '
                f'classname="{suite}">{failure}</testcase>'
            )
        lines.append("</testsuite>")
    return "\n".join([*lines, "</testsuites>"]).encode()
