"""The driver of `--ray`: a task for each capture, on a node that has it, and then `anyprof merge`."""

from __future__ import annotations

import json
import logging
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from anyprof import AnyprofError, program

DONE, INTERNAL, USAGE, NO_PATH, PARTIAL, STORE = 0, 1, 2, 3, 6, 7
RETRIES = 3


@dataclass
class Job:
    """What the program passes on."""

    address: str
    command: str
    path: str
    is_remote: bool
    threads: int
    flags: list[str]
    merge_flags: list[str]


@dataclass
class Outcome:
    code: int
    said: str
    result: bytes

    def found_nothing(self) -> bool:
        """Unlike a path that cannot be read, which may hide captures."""
        return self.code == NO_PATH and any(cause in self.said for cause in ("No such file", "no capture found"))


def call(binary: bytes, job: Job, capture: str | None) -> Outcome:
    """Does one capture, or lists them all. The binary comes along, so that nodes need nothing installed."""
    with tempfile.TemporaryDirectory(prefix="anyprof-") as folder:
        own, part = Path(folder, "anyprof"), Path(folder, "part")
        own.write_bytes(binary)
        own.chmod(0o700)
        task = [f"--capture={capture}", f"--part={part}"] if capture else ["--list-captures"]
        line = [str(own), job.command, *job.flags, *task, f"--threads={job.threads}", "--log-level=error"]
        ran = subprocess.run([*line, "--", job.path], stdin=subprocess.DEVNULL, capture_output=True)

        said = ran.stderr.decode(errors="replace").strip().removeprefix("anyprof: error: ")
        if ran.returncode < 0 or ran.returncode == STORE:  # Killed, or cut off from the store: Ray tries again.
            raise ChildProcessError(ran.returncode, said or f"anyprof was ended by signal {-ran.returncode}")
        return Outcome(ran.returncode, said, part.read_bytes() if part.exists() else ran.stdout)


class Cluster:
    def __init__(self, ray: Any, job: Job) -> None:
        self.ray, self.job = ray, job
        self.binary = ray.put(Path(program()).read_bytes())
        self.call = ray.remote(max_retries=RETRIES, retry_exceptions=[ChildProcessError])(call)
        self.cpus = self.living_nodes()

    def living_nodes(self) -> dict[str, float]:
        return {node["NodeID"]: node["Resources"].get("CPU", 0) for node in self.ray.nodes() if node["Alive"]}

    def path_of(self, capture: str | None) -> str:
        return f"{self.job.path}/{capture}" if capture else self.job.path

    def start(self, nodes: list[str], capture: str | None) -> Any:
        """A node without CPUs for tasks, as a head often is, works only on what no other has."""
        cpus = min(self.job.threads, max(self.cpus[node] for node in nodes)) if capture else 0
        selector = {"ray.io/node-id": f"in({','.join(nodes)})"}
        return self.call.options(num_cpus=cpus, label_selector=selector).remote(self.binary, self.job, capture)

    def run(self, tasks: list[tuple[list[str], str | None]]) -> list[Outcome]:
        """Ray would wait for ever for a node that is gone."""
        started = [self.start(*task) for task in tasks]
        pending = dict(zip(started, tasks))
        while pending:
            done, _ = self.ray.wait(list(pending), num_returns=len(pending), timeout=2)
            for task in done:
                self.check(task, pending.pop(task)[1])

            living = self.living_nodes()
            for nodes, capture in pending.values():
                if not any(node in living for node in nodes):
                    raise AnyprofError(f"{self.path_of(capture)}: the nodes that have it have left", INTERNAL)
        return list(self.ray.get(started))

    def check(self, task: Any, capture: str | None) -> None:
        try:
            outcome = self.ray.get(task)
        except self.ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            if isinstance(cause, ChildProcessError) and cause.errno == STORE:
                raise AnyprofError(str(cause.strerror), STORE) from error
            raise AnyprofError(f"{self.path_of(capture)}: Ray gave up on it: {cause}", INTERNAL) from error
        if outcome.code not in (DONE, PARTIAL) and (capture or not outcome.found_nothing()):
            raise AnyprofError(outcome.said, outcome.code)

    def find(self) -> list[tuple[list[str], str | None]]:
        """Each capture, with the nodes that have it. A node need not have the path at all."""
        everywhere = list(self.cpus)
        groups = [everywhere] if self.job.is_remote else [[node] for node in everywhere]
        listings = self.run([(nodes, None) for nodes in groups])

        holders: dict[tuple[str, str], list[str]] = defaultdict(list)
        for nodes, listing in zip(groups, listings):
            for capture in json.loads(listing.result)["captures"] if listing.code == DONE else ():
                holders[capture["name"], capture["identity"]] += nodes
        if not holders:
            raise AnyprofError(listings[0].said, NO_PATH)
        return [(nodes, name) for (name, _), nodes in holders.items()]


def connect(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise AnyprofError("--ray needs Ray: install the wheel with its `ray` extra", INTERNAL) from error

    if address == "local":  # Ray would start a cluster, which listens on every interface.
        raise AnyprofError("--ray joins a running cluster; on one machine, leave it out", USAGE)

    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise AnyprofError(f"cannot join the Ray cluster at {address}: {error}", INTERNAL) from error
    return ray


def run(job: Job, results: int) -> int:
    ray = connect(job.address)
    cluster = Cluster(ray, job)
    outcomes = cluster.run(cluster.find())
    ray.shutdown()

    with tempfile.TemporaryDirectory(prefix="anyprof-") as folder:
        for number, outcome in enumerate(outcomes):
            Path(folder, f"{number}.anyprof").write_bytes(outcome.result)
        return subprocess.run([program(), "merge", *job.merge_flags, folder], stdout=results).returncode


def main() -> None:
    if len(sys.argv) != 2 or not sys.argv[1].startswith("{"):
        sys.exit("This is the driver that `anyprof report PATH --ray ADDRESS` starts.")

    job = Job(**json.loads(sys.argv[1]))
    results = os.dup(1)
    os.dup2(2, 1)  # Ray prints its warnings to standard output.
    try:
        sys.exit(run(job, results))
    except AnyprofError as error:
        print(f"anyprof: error: {error}", file=sys.stderr)
        if "--json" in job.merge_flags:
            os.write(results, json.dumps({"error": {"code": error.code, "message": str(error)}}).encode() + b"\n")
        sys.exit(error.code)
