"""Workers as Ray actors. This is the only module that imports Ray."""

import contextlib
import dataclasses
import logging
import math
import os
import signal
import socket
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from unittest import mock

from orchestrator.interrupts import uninterrupted
from orchestrator.suites.fingerprint import Fingerprint
from orchestrator.suites.shipping import bundle_name, make_bundle
from orchestrator.workers.backend import Event
from orchestrator.workers.channel import dumps, loads
from orchestrator.workers.host import Host, Shipment
from orchestrator.workers.messages import Batch, Job, Lost
from simulators.errors import InputError

NODES_SECONDS = 1.0
"""How often the cluster's nodes are listed."""
SUSPICION_SECONDS = 90.0
"""Longer than Ray takes to notice a frozen node by itself."""
_CONNECT_SECONDS = 10.0
_BUILT_IN = {"CPU": "num_cpus", "GPU": "num_gpus", "memory": "memory"}


def import_ray(*, local: bool) -> Any:
    """Ray reads these when it is first imported."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Under `uv run`, Ray would otherwise build a second environment.
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
    if local:
        # Otherwise Ray swaps loopback for the address by which it would reach a public server.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

    return ray


@contextlib.contextmanager
def connection(address: str, local_resources: Mapping[str, float]) -> Iterator[Any]:
    """Ray, connected to the cluster at `address`, or to a private one for "local"."""
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        yield ray  # The calling program's own connection, which it will close.
        return
    local = address == "local"
    if not local:
        _require_listener(address)
    environment = dict(os.environ)
    on_terminate = signal.getsignal(signal.SIGTERM)
    ray = import_ray(local=local)
    try:
        quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
        try:
            if local:
                _start_local(ray, local_resources, quiet)
            else:
                ray.init(address=address, **quiet)
        except Exception as error:
            raise InputError(f"Ray at {address} cannot be used: {_last_line(error)}") from None
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)
        yield ray
    finally:
        with uninterrupted():
            ray.shutdown()
        for name in os.environ.keys() - environment.keys():
            if name.startswith("RAY_"):
                del os.environ[name]


def _start_local(ray: Any, resources: Mapping[str, float], quiet: Mapping[str, Any]) -> None:
    from ray._private import node, ray_constants

    if ray_constants.ENABLE_RAY_CLUSTER:
        raise RuntimeError(
            "Ray was imported with its default network settings, and would reach beyond this "
            "machine. Set RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 before importing it."
        )
    custom = {name: amount for name, amount in resources.items() if name not in _BUILT_IN}
    # Even with no dashboard, the API server starts and queries cloud metadata services.
    with mock.patch.object(node.Node, "start_api_server", lambda *args, **kwargs: None):
        ray.init(
            address="local",
            include_dashboard=False,
            _node_ip_address="127.0.0.1",
            num_cpus=math.ceil(resources["CPU"]),
            resources=custom,
            **quiet,
        )


def _require_listener(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    if address == "auto":
        return
    host, _, port = address.rpartition("://")[2].rpartition(":")
    if not host or not port.isdigit() or int(port) > 65535:
        raise InputError(f"--ray takes local, auto or HOST:PORT, not {address!r}.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}.") from None


@dataclass
class _Actor:
    handle: Any
    node: str | None
    collecting: Any


class RayBackend:
    batch_seconds = 0.25

    def __init__(
        self, ray: Any, job: Job, fingerprint: Fingerprint, needs: Mapping[str, float], local: bool
    ) -> None:
        self._ray = ray
        self._job = job
        self._needs = needs
        files = {} if local else make_bundle(job.source, fingerprint)
        self._shipment = Shipment(
            bundle_name(files),
            "" if local else fingerprint.packages["simorph"],
            ray.put(files),
            ray.get,
        )
        options: dict[str, Any] = {_BUILT_IN[n]: needs[n] for n in needs if n in _BUILT_IN}
        options["resources"] = {n: needs[n] for n in needs if n not in _BUILT_IN}
        self._host = ray.remote(max_concurrency=2, max_restarts=0, **options)(Host)
        self._actors: dict[int, _Actor] = {}
        self._room: dict[str, int] = {}
        self._listed_at = -NODES_SECONDS
        self._suspects: dict[str, float] = {}

    def capacity(self) -> int:
        if time.monotonic() - self._listed_at > NODES_SECONDS:
            self._listed_at = time.monotonic()
            self._room = {
                node["NodeID"]: min(
                    int(node["Resources"].get(name, 0) / amount + 1e-9)
                    for name, amount in self._needs.items()
                )
                for node in self._ray.nodes()
                if node["Alive"]
            }
        return sum(self._room.values())

    def start(self, slot: int) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        node = self._best_node()
        strategy = node and NodeAffinitySchedulingStrategy(node, True, _spill_on_unavailable=True)
        job = dataclasses.replace(self._job, slot=slot)
        handle = self._host.options(scheduling_strategy=strategy).remote(job, self._shipment)
        self._actors[slot] = _Actor(handle, node, handle.collect.remote())

    def send(self, slot: int, batch: Batch) -> None:
        self._actors[slot].handle.deliver.remote(dumps(batch))

    def poll(self, timeout: float) -> list[Event]:
        slots = {actor.collecting: slot for slot, actor in self._actors.items()}
        if not slots:
            time.sleep(timeout)
            return []
        ready, _ = self._ray.wait(list(slots), timeout=timeout)
        if ready and len(slots) > 1:
            ready, _ = self._ray.wait(list(slots), num_returns=len(slots), timeout=0)
        events: list[Event] = []
        for reference in ready:
            slot = slots[reference]
            actor = self._actors[slot]
            try:
                frames = self._ray.get(reference, timeout=5)
            except self._ray.exceptions.RayError as error:
                events.append((slot, Lost(f"its actor is gone ({_last_line(error)})")))
                continue
            actor.collecting = actor.handle.collect.remote()
            events += [(slot, loads(frame)) for frame in frames]
        return events

    def stop(self, *slots: int) -> None:
        # A keeper ends all of its processes when its actor goes.
        for slot in slots:
            actor = self._actors.pop(slot)
            if actor.node:
                self._suspects[actor.node] = time.monotonic()
            self._ray.kill(actor.handle)

    def _best_node(self) -> str | None:
        """The emptiest node with room, and not one that has just lost a worker if there is another:
        Ray goes on placing actors on a frozen node for a minute."""
        self.capacity()
        used = Counter(actor.node for actor in self._actors.values())
        horizon = time.monotonic() - SUSPICION_SECONDS

        def rank(node: str) -> tuple[float, int]:
            return max(self._suspects.get(node, horizon), horizon), used[node] - self._room[node]

        free = [node for node, room in self._room.items() if used[node] < room]
        return min(free, key=rank, default=None)


def _last_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return lines[-1].strip()[:300] if lines else type(error).__name__
