"""What a Ray actor does: it puts the suite on its node, starts a keeper and relays for it."""

import dataclasses
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from orchestrator.suites.fingerprint import engine_checksum
from orchestrator.suites.shipping import Bundle, changed_files, mirrored, relocate, unpack_once
from orchestrator.workers.channel import dumps
from orchestrator.workers.messages import Job, Lost
from orchestrator.workers.processes import KeeperProcess
from simulators.errors import InputError

# Ray kills an exiting actor's children. A shell takes that blow, and the keeper lives to clean up.
_SHIELD = ("sh", "-c", '"$@"; exit $?', "simorph-keeper")


@dataclass(frozen=True)
class Shipment:
    name: str
    engine: str
    """The checksum of the driver's Simorph, or nothing if all nodes are its own machine."""
    reference: Any
    fetch: Callable[[Any], Bundle]


class Host:
    def __init__(self, job: Job, shipment: Shipment) -> None:
        self._job = job
        self._shipment = shipment
        self._keeper: KeeperProcess | None = None
        self._sending = threading.Lock()

    def deliver(self, frame: bytes) -> None:
        assert self._keeper is not None
        with self._sending:
            self._keeper.channel.send_and_wait(frame)

    def collect(self) -> list[bytes]:
        """The keeper's next messages. The first call starts it."""
        if self._keeper is None:
            try:
                self._keeper = KeeperProcess(self._job_here(), _SHIELD)
            except (InputError, OSError) as error:
                return [dumps(Lost(str(error)))]
            self._keeper.channel.wait_until_sent()
        channel = self._keeper.channel
        while not (frames := channel.receive(None)):
            if channel.closed:
                self._keeper.wait_or_kill(0.0)
                return [dumps(Lost("its process ended"))]
        return frames

    def _job_here(self) -> Job:
        job, shipment = self._job, self._shipment
        if os.path.isdir(job.source.folder) and not changed_files(job.checksums):
            here = job
        else:
            mirror = unpack_once(shipment.name, lambda: shipment.fetch(shipment.reference))
            checksums = {mirrored(mirror, name): value for name, value in job.checksums.items()}
            if changed := changed_files(checksums):
                raise InputError(f"{changed[0]} does not match the suite's fingerprint")
            source = relocate(job.source, mirror)
            here = dataclasses.replace(job, source=source, checksums=checksums, remote=True)
        if shipment.engine and engine_checksum() != shipment.engine:
            raise InputError("this node has another version of Simorph than the driver has")
        return here
