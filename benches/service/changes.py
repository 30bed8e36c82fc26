"""Makes every change that the API and the pages' forms offer, and times each."""

import json
import time
import uuid
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from board import PROJECT, Board, Client, commit_date, commit_id
from histories import Run, Simulated
from routes import API, PAGES

AGENT = "/api/v1/agent"
LEASE = AGENT + "/leases/{lease}"
LOG_BYTES = 10_000
DELIVERY_SECONDS = 10


@dataclass
class Node:
    agent: Client
    session: str
    gpus: object


class Changes:
    """Times are kept by route, in milliseconds. `values` fills the routes in, and holds whatever was made last."""

    def __init__(self, board: Board, history: Simulated) -> None:
        self.board, self.history = board, history
        self.times: dict[str, list[float]] = defaultdict(list)
        self.values: dict[str, object] = {"project": PROJECT}

    def call(self, route: str, body: object = None, client: Client | None = None, **values: object) -> Any:
        """Sends JSON to the API and a form to any other route, or bytes as they are. Returns the API's answer."""
        self.values |= values
        method, path = route.format(**self.values).split(" ")
        is_api, kind = path.startswith("/api/"), "text/plain"
        if isinstance(body, dict) and not is_api:
            body, kind = urlencode(body).encode(), "application/x-www-form-urlencoded"
        content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        start = time.perf_counter()
        status, answer = (client or self.board.client).send(method, path, content, kind)
        self.times[route.partition("?")[0]].append((time.perf_counter() - start) * 1000)
        if status >= 400:
            raise RuntimeError(f"{method} {path}: {status} {answer[-600:]!r}")
        return json.loads(answer) if is_api and answer else None

    def items(self, address: str) -> Any:
        return self.board.client.json(address.format(**self.values))["items"]

    def newest(self, address: str) -> int:
        """The id of what a form has made."""
        return max(int(item["id"]) for item in self.items(address))

    def make_all(self, old_runs: list[int]) -> None:
        """Leaves nothing waiting, so that it can be repeated. It withdraws two old runs."""
        for make in [self.administer, self.declare, self.notify]:
            make()
        agent = self.issue_token("agent")
        self.work(self.register(agent))
        self.triage()
        self.retire_node(agent)
        self.call("DELETE /api/v1/runs/{run}", run=old_runs.pop())
        self.call("POST /runs/{run}/withdraw", run=old_runs.pop())

    def issue_token(self, role: str) -> Client:
        issued = self.call("POST /api/v1/tokens", {"name": uuid.uuid4().hex, "role": role})
        return Client(self.board.address, issued["token"])

    def administer(self) -> None:
        self.call("POST /api/v1/projects", {"name": uuid.uuid4().hex})
        self.call("POST /settings/projects", {"name": uuid.uuid4().hex})
        self.call(f"PATCH {API}/settings", {"public": False})
        self.call(f"POST {PAGES}/settings", {"repo": self.board.repository})
        self.call("POST /settings/tokens", {"name": (name := uuid.uuid4().hex), "role": "read"})
        self.call("POST /settings/tokens/{id}/revoke", id=name)
        self.call("POST /sign-in", {"token": self.board.token})
        self.call("GET /sign-in/{code}", code=self.board.admin("sign-in-link").rpartition("/")[2])
        self.call("POST /sign-out")

    def declare(self) -> None:
        expiry = datetime.now(UTC) + timedelta(days=7)
        issue = {"suite": "large", "test": "gpu.trap/*", "owner": "bench", "link": "https://example.org"}
        filed = self.call(f"POST {API}/known-issues", issue | {"archs": ["*"], "expires_at": expiry.isoformat()})
        self.call(f"POST {PAGES}/known-issues", issue | {"archs": "*", "expires": expiry.date()})
        self.call(f"POST {PAGES}/known-issues/{{id}}/withdraw", id=self.newest(f"{API}/known-issues"))
        self.call(f"DELETE {API}/known-issues/{{id}}", id=filed["id"])
        self.call(f"POST {API}/known-issues", issue | {"archs": ["*"], "expires_at": expiry.isoformat()})
        empty = {"suite": "large", "reason": "simulated"}
        declared = self.call(f"POST {API}/expect-empty", empty | {"archs": ["cpu"]})
        self.call(f"POST {PAGES}/expect-empty", empty | {"archs": "sm_90"})
        self.call(f"POST {PAGES}/expect-empty/{{id}}/withdraw", id=self.newest(f"{API}/expect-empty"))
        self.call(f"DELETE {API}/expect-empty/{{id}}", id=declared["id"])

    def notify(self) -> None:
        """The destination is a page that the server itself lacks, so that deliveries fail and can be retried."""
        destination = {"format": "slack", "url": f"http://{self.board.address}/no-receiver"}
        ways = [
            (API, "/api/v1", "DELETE /api/v1/deliveries/{message}", f"DELETE {API}/destinations/{{id}}"),
            (PAGES, "", "POST /deliveries/{message}/discard", f"POST {PAGES}/destinations/{{id}}/remove"),
        ]
        for project, server, discard, remove in ways:
            self.call(f"POST {project}/destinations", destination)
            self.call(f"POST {project}/destinations/{{id}}/trial", id=self.newest(f"{API}/destinations"))
            deadline = time.monotonic() + DELIVERY_SECONDS
            while not self.items("/api/v1/deliveries") and time.monotonic() < deadline:
                time.sleep(0.05)
            self.call(f"POST {server}/deliveries/{{message}}/retry", message=self.newest("/api/v1/deliveries"))
            self.call(discard)
            self.call(remove)

    def register(self, agent: Client) -> Node:
        gpus = [{"id": arch, "arch": arch, "health": {"state": "healthy"}} for arch in self.history.archs]
        name = f"simulated-{uuid.uuid4().hex[:8]}"
        node = {"version": "0", "name": name, "abilities": {}, "gpus": gpus, "environment": {}, "holding": []}
        return Node(agent, self.call(f"POST {AGENT}/register", node, agent, node=name)["session"], gpus)

    def start_job(self, node: Node, run: Run) -> None:
        job = {"suite": "large", "archs": [run.arch], "branch": "main", "commit": commit_id(run.commit)}
        self.values["job"] = self.call(f"POST {API}/jobs", job)["items"][0]["id"]
        lease = str(uuid.uuid4())
        claim = {"session": node.session, "lease": lease, "free_gpus": self.history.archs}
        self.call(f"POST {AGENT}/claim", claim, node.agent, lease=lease)
        beat = {"session": node.session, "holding": [lease], "gpus": node.gpus, "stopping": False}
        self.call(f"POST {AGENT}/heartbeat", beat, node.agent)
        self.call(f"POST {LEASE}/log?offset=0", run.report[:LOG_BYTES], node.agent)

    def finish_job(self, node: Node, run: Run) -> int:
        place = {"arch": run.arch, "parent": commit_id(run.commit - 1), "committed_at": commit_date(run.commit)}
        stored = self.call(f"POST {LEASE}/result?{urlencode(place)}", run.report, node.agent)
        self.values |= {"run": stored["id"], "finished": self.values["job"]}
        return int(stored["id"])

    def work(self, node: Node) -> None:
        """One job is handed back, and the next yields the history's next run."""
        run = next(self.history)
        self.start_job(node, run)
        self.call(f"POST {LEASE}/release", {"setback": "returned", "message": "simulated"}, node.agent)
        self.call("POST /api/v1/jobs/{job}/cancel")
        self.start_job(node, run)
        self.finish_job(node, run)

    def triage(self) -> None:
        failure = {"test": self.items("/api/v1/runs/{run}/findings?kind=new_failure")[0]["test"]}
        acceptance = {"kind": "new_failure", "reason": "simulated"}
        for start, accept in [("/api/v1", "acceptances"), ("", "accept")]:
            self.call(f"POST {start}/runs/{{run}}/bisect", failure)
            self.call(f"POST {start}/bisects/{{bisect}}/cancel", bisect=self.newest(f"{API}/bisects"))
            self.call(f"POST {start}/runs/{{run}}/rerun", failure)
            self.call(f"POST {start}/jobs/{{job}}/cancel", job=self.newest(f"{API}/jobs"))
            self.call(f"POST {start}/jobs/{{job}}/retry")
            self.call(f"POST {start}/jobs/{{job}}/cancel", job=self.newest(f"{API}/jobs"))
            run = next(self.history)
            query = urlencode(self.board.client.place(run, "large"))
            stored = self.call(f"POST {API}/runs?{query}", run.report)
            self.call(f"POST {start}/runs/{{accepted}}/{accept}", acceptance, accepted=stored["id"])
        job = {"suite": "large", "archs": run.arch, "branch": "main", "commit": commit_id(run.commit)}
        self.call(f"POST {PAGES}/queue", job)
        self.call("POST /jobs/{job}/cancel", job=self.newest(f"{API}/jobs"))

    def retire_node(self, agent: Client) -> None:
        """Only a node that is offline can be forgotten, and one whose token is revoked is so at once."""
        for start in ["/api/v1", ""]:
            self.call(f"POST {start}/nodes/{{node}}/drain")
            self.call(f"POST {start}/nodes/{{node}}/resume")
        first = self.values["node"]
        self.register(agent)
        self.call("DELETE /api/v1/tokens/{id}", id=self.items("/api/v1/tokens")[-1]["id"])
        self.call("POST /nodes/{node}/forget")
        self.call("DELETE /api/v1/nodes/{node}", node=first)
