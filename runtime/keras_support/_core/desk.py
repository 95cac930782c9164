"""Lets any thread of a worker ask the chief something, whatever the chief's program is doing."""

import contextlib
import json
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_LINGER_SECS = 30
_answers: dict[str, Callable[..., Any]] = {}


def answers(function: F) -> F:
    """Have the chief call `function` for whoever asks. JSON must hold its arguments and result."""
    _answers[function.__name__] = function
    return function


class Desk:
    def __init__(self, peers: dict[int, Connection], index: int) -> None:
        self._peers, self._index = peers, index
        self._lock, self._is_asking = threading.RLock(), False
        self.is_needed = False  # Whether the chief knows something that a late worker must learn.
        served = [] if index else peers.values()
        self._clerks = [threading.Thread(target=_serve, args=[x], daemon=True) for x in served]
        for clerk in self._clerks:
            clerk.start()

    def ask(self, function: Callable[..., Any], *args: Any) -> Any:
        """None if the chief cannot be asked, as after its end or from a forked child."""
        if not (peers := self._peers):
            return None
        if not self._index:
            return function(*args)
        with self._lock:
            if self._is_asking:  # A finalizer or a signal handler has cut in.
                return None
            self._is_asking = True
            try:
                peers[0].send_bytes(json.dumps([function.__name__, args]).encode())
                answer = json.loads(peers[0].recv_bytes())
            except (OSError, EOFError):
                return None
            self._is_asking = False  # After an interruption, an answer may still be on its way.
            return answer

    def close(self, lingers: bool) -> None:
        deadline = time.monotonic() + _LINGER_SECS
        for clerk in self._clerks if lingers and self.is_needed else ():
            clerk.join(max(deadline - time.monotonic(), 0))
        peers, self._peers = self._peers, {}
        for peer in peers.values():
            peer.close()


def _serve(peer: Connection) -> None:
    with contextlib.suppress(OSError, EOFError):
        while True:
            name, args = json.loads(peer.recv_bytes())
            answer = None
            with contextlib.suppress(Exception):  # The worker must not be left waiting.
                answer = _answers[name](*args)
            peer.send_bytes(json.dumps(answer).encode())
