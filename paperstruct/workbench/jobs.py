"""Long work, each in a process of its own: so it can be stopped, and the pages stay alive."""

import multiprocessing
import secrets
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from multiprocessing.connection import Connection
from typing import Literal, NamedTuple

from paperstruct.errors import WorkbenchError, message_of
from paperstruct.progress import Progress

_UNFORESEEN = "The work stopped unexpectedly. The window that started the workbench says more."


class Outcome(NamedTuple):
    state: Literal["running", "done", "failed", "cancelled"]
    lines: tuple[str, ...] = ()
    result: int | None = None  # the number of the result that it made


Work = Callable[[Progress], Outcome]  # one that can be pickled


class Job:
    def __init__(self, title: str, work: Work) -> None:
        self.id, self.title = secrets.token_hex(4), title
        self.step, self.outcome = "starting", Outcome("running")
        context = multiprocessing.get_context("spawn")
        receiver, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=_run, args=(work, sender), daemon=True)
        self._process.start()
        sender.close()
        threading.Thread(target=self._listen, args=(receiver,), daemon=True).start()

    @property
    def running(self) -> bool:
        return self.outcome.state == "running"

    def cancel(self) -> None:
        """Stop it at once. Every call writes whole files or none, so nothing is left half done."""
        if self.running:
            self.outcome = Outcome("cancelled")
            self._process.kill()

    def _listen(self, receiver: Connection) -> None:
        last: str | Outcome = ""
        with receiver, suppress(EOFError, OSError):
            while not isinstance(last := receiver.recv(), Outcome):
                self.step = last
        if self.running:
            self.outcome = last if isinstance(last, Outcome) else Outcome("failed", (_UNFORESEEN,))
        self._process.join()


class Jobs:
    """The latest job of each place, such as a case."""

    def __init__(self) -> None:
        self._latest: dict[str, Job] = {}
        self._lock = threading.Lock()

    def now(self) -> dict[str, Job]:
        """Return a copy of each place's job, which keeps the step and outcome of this moment."""
        with self._lock:
            return {place: copy(job) for place, job in self._latest.items()}

    def start(self, place: str, title: str, work: Work) -> None:
        with self._lock:
            if (job := self._latest.get(place)) and job.running:
                raise WorkbenchError(f"“{job.title}” is still at work; wait for it, or cancel it")
            self._latest[place] = Job(title, work)

    def cancel(self, place: str) -> None:
        if job := self._latest.get(place):
            job.cancel()

    def cancel_all(self) -> None:
        for place in list(self._latest):
            self.cancel(place)


def _run(work: Work, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server decides what Ctrl-C does
    try:
        sender.send(work(sender.send))
    except Exception as error:
        if not (message := message_of(error)):
            traceback.print_exc()
        sender.send(Outcome("failed", (message or _UNFORESEEN,)))
