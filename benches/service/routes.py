"""The addresses that are timed, and the check that they and the changes leave out none that the server answers."""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

PAGES, API = "/p/{project}", "/api/v1/projects/{project}"
TEST, PAIR = "?suite={suite}&test={test}", "?old={old}&new={run}"


def under(start: str, ends: str) -> list[str]:
    return [f"{start}/{end}" for end in ends.split()]


# Their answers are the same whatever is stored, so their ratios show how much of any other's is noise.
CONTROLS = ["/livez", "/healthz", "/sign-in", "/api/v1/openapi.json", *under("/assets", "style.css page.js icon.svg")]
# Each sends the whole of a list or a file.
DOWNLOADS = [
    *under(API, "runs/{format} history/{format}" + TEST),
    *under("/api/v1/runs/{proposal}", "results/{format} files/{file}"),
]
VIEWS = [
    *[
        "/",
        PAGES,
        "/runs/{run}",
        "/runs/{old}",
        "/runs/{proposal}",
        "/runs/{run}?search={word}",
        "/runs/{proposal}/log",
    ],
    *under("", "causes search?q={word} queue nodes nodes/{node} jobs/{job} bisects/{bisect}"),
    *under("", "settings audit deliveries metrics"),
    *under(PAGES, "runs timeline suites/{suite} failures flaky gaps slowdowns known-issues pulls/{pr}"),
    *under(PAGES, f"test{TEST} compare{PAIR} badge.svg?arch=gfx942 settings audit queue bisects destinations"),
    *[API, "/api/v1/runs/{run}", "/api/v1/runs/{old}/verdict"],
    *under("/api/v1", "projects causes search?q={word} queue tokens audit deliveries bisects/{bisect}"),
    *under("/api/v1", "nodes nodes/{node} nodes/{node}/events jobs/{job} jobs/{job}/log"),
    *under(API, "matrix overview timeline suites/{suite}/grid pulls/{pr} runs runs?arch=gfx950&commit={commit}"),
    *under(API, f"history{TEST} compare{PAIR} flaky failures gaps disagreements slowdowns known-issues expect-empty"),
    *under(API, "commits/{recent}/verdict commits/{commit}/verdict"),
    *under(API, "jobs jobs?state=waiting bisects settings audit destinations"),
    *under("/api/v1/runs/{run}", "results verdict findings skips timings?test={test}"),
    *under("/api/v1/runs/{proposal}", "files log?end=true"),
]
NEED_GITHUB = [
    "GET /sign-in/github",
    "GET /sign-in/github/callback",
    "POST /webhooks/github",
    f"POST {API}/approvals/{{commit}}",
]


def check_all_timed(binaries: Path, changes: Iterable[str]) -> None:
    def shapes(routes: Iterable[str]) -> set[str]:
        return {re.sub(r"\{\w+\}", "{}", " ".join(route.partition("?")[0].split())) for route in routes}

    listing = subprocess.run([binaries / "gfxboard-server", "routes"], check=True, capture_output=True, text=True)
    timed = [*changes, *(f"GET {address}" for address in CONTROLS + DOWNLOADS + VIEWS)]
    served = shapes(listing.stdout.splitlines()[1:])
    if untimed := served - shapes(timed + NEED_GITHUB):
        raise RuntimeError(f"nothing times these routes: {sorted(untimed)}")
    print(f"\nThat is each of the server's {len(served)} routes, but for the {len(NEED_GITHUB)} that need GitHub.")
