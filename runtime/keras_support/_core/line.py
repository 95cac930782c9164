"""A connection from each worker to the chief, on which workers wait for each other between steps.

A collective cannot serve for that: it needs the strategy, and hangs unless every worker calls it.
"""

import contextlib
import json
import logging
import socket
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from .desk import Desk

ENDED, FAILED = "has ended", "has failed"
_PATIENCE_SECS = 120  # After this, a worker says whom it waits for.
_GREETING_SECS = 10
_log = logging.getLogger(__name__)
_CLAIM = "claim"  # All workers must make one. Any other message is an offer to meet.
_USES = ("line", "desk")  # A worker has a connection for each.
Peers = dict[int, Connection]


class Message(NamedTuple):
    topic: str
    value: Any
    position: list[int]  # An offer without one goes first.
    waits: bool = True


def position() -> list[int]:
    """The lines of the calls that have led here, from the script's own top level."""
    lines = []
    for frame, line in traceback.walk_stack(sys._getframe(1)):
        lines.append(line)
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") == "__main__":
            break
    return lines[::-1]


class Line:
    """The chief hears where every worker has stopped, and lets those go on that are behind.

    It listens at its own address only until all are connected, and then leaves that to the
    strategy.
    """

    def __init__(self, addresses: Sequence[str], index: int) -> None:
        self.addresses, self.index = list(addresses), index
        self.in_doubt = False  # After a step has failed, the others may still be inside it.
        self._lock = threading.Lock()
        self._stopped: dict[int, Message] = {}
        self._gone: dict[int, str] = {}
        self._last_meeting: list[int] = []
        self._by_role = False  # Whether workers get to the same training by different calls.
        self._peers, aside = _call_chief(addresses, index) if index else _await_workers(addresses)
        self.desk = Desk(aside, index)

    @property
    def is_free(self) -> bool:
        return bool(self._peers) and not (self.in_doubt or self._lock.locked())

    def claim(self, text: str, waits: bool = True) -> list[str]:
        """Every worker's claim. Without `waits`, only the chief learns them."""
        heard = self._say(Message(_CLAIM, text, position() if waits else [], waits))
        self.in_doubt = False
        return [heard[index] for index in sorted(heard)]

    def meet(self, topic: str, value: Any, position: list[int]) -> dict[int, Any]:
        """The values of the workers that have come to `topic`, once all have stopped somewhere."""
        return self._say(Message(topic, value, position))

    def close(self, farewell: bool = False) -> None:
        peers, self._peers = self._peers, {}
        for peer in peers.values():
            if farewell:
                _send(peer, None)
            peer.close()
        self.desk.close(lingers=farewell)

    def _say(self, message: Message) -> dict[int, Any]:
        with self._lock:
            if not self._peers:
                raise RuntimeError("This worker has lost the others. Start all of them again.")
            try:
                heard, failed = self._ask(message) if self.index else self._preside(message)
            except BaseException:  # An answer may still be on its way.
                self.close()
                raise
        if failed:
            raise RuntimeError(f"Worker {failed[0]} has failed. Its output says why.")
        return {int(index): value for index, value in heard.items()}

    def _ask(self, message: Message) -> Any:
        _send(self._peers[0], message)
        if not message.waits:
            return {}, []
        answer = self._hear(0)
        alone = {self.index: message.value} | ({0: ENDED} if message.topic == _CLAIM else {})
        return answer or (alone, self._failed())

    def _preside(self, own: Message) -> Any:
        self._stopped[0] = own
        while True:
            for index in self._peers.keys() - self._stopped.keys():
                if said := self._hear(index):
                    self._stopped[index] = Message(*said)
            released = {index: self._stopped.pop(index) for index in self._next_to_go()}
            heard = {index: message.value for index, message in released.items()}
            if all(message.topic == _CLAIM for message in released.values()):
                heard |= self._gone
            answer = heard, self._failed()
            for index, message in released.items():
                if index and message.waits:
                    _send(self._peers[index], answer)
            if 0 in released:
                return answer

    def _next_to_go(self) -> list[int]:
        """Where workers took different branches, those at the earlier place must catch up."""
        offers = [x for _, x in sorted(self._stopped.items()) if x.topic != _CLAIM]
        if not offers:
            self._by_role |= len({tuple(x.position) for x in self._stopped.values()}) > 1
            return list(self._stopped)

        def lateness(offer: Message) -> Any:
            in_next_round = bool(offer.position) and offer.position <= self._last_meeting
            return in_next_round, offer.position

        first = min(offers, key=lateness)
        chosen = [
            index
            for index, each in self._stopped.items()
            if each.topic == first.topic and (self._by_role or each.position == first.position)
        ]
        if first.position and len(chosen) == len(self._stopped):
            self._last_meeting = first.position
        return chosen

    def _hear(self, index: int) -> Any:
        if index in self._gone:
            return None
        try:
            if not self._peers[index].poll(_PATIENCE_SECS):
                _log.warning("Worker %d is waiting for worker %d.", self.index, index)
            said = json.loads(self._peers[index].recv_bytes())
        except (EOFError, OSError):
            self._gone[index] = FAILED
            return None
        if said is None:
            self._gone[index] = ENDED
        return said

    def _failed(self) -> list[int]:
        return [index for index, how in self._gone.items() if how == FAILED]


def _send(peer: Connection, value: Any) -> None:
    with contextlib.suppress(OSError):  # Reading tells how the other side has gone.
        peer.send_bytes(json.dumps(value).encode())


def _connection(connected: socket.socket) -> Connection:
    connected.setblocking(True)
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_KEEPIDLE"):  # Routers forget a connection that is silent for long.
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
    return Connection(connected.detach())


def _host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def _greeting(addresses: Sequence[str], index: int, use: str) -> bytes:
    return f"keras_support: {use} of worker {index} of {len(addresses)}".encode()


def _call_chief(addresses: Sequence[str], index: int) -> list[Peers]:
    warn_at = time.monotonic() + _PATIENCE_SECS
    while True:
        with contextlib.suppress(OSError, EOFError):  # The chief may not have started yet.
            address, made = _host_and_port(addresses[0]), {}
            for use in _USES:
                made[use] = _connection(socket.create_connection(address, _GREETING_SECS))
                made[use].send_bytes(_greeting(addresses, index, use))
            if all(made[use].recv_bytes(100) == _greeting(addresses, 0, use) for use in _USES):
                return [{0: chief} for chief in made.values()]
        if time.monotonic() > warn_at:
            _log.warning("Worker %d is waiting for the chief at %s.", index, addresses[0])
            warn_at += _PATIENCE_SECS
        time.sleep(0.05)


def _await_workers(addresses: Sequence[str]) -> list[Peers]:
    others = range(1, len(addresses))
    expected = {_greeting(addresses, x, use): (x, use) for x in others for use in _USES}
    peers: dict[tuple[int, str], Connection] = {}
    with _listening(addresses[0]) as server:
        while len(peers) < len(expected):
            try:
                caller = _connection(server.accept()[0])
                greeting = caller.recv_bytes(100) if caller.poll(_GREETING_SECS) else b""
                peers[expected[greeting]] = caller
            except TimeoutError:
                missing = [addresses[x] for x in others if (x, _USES[-1]) not in peers]
                _log.warning("The chief is waiting for the workers at %s.", ", ".join(missing))
            except (OSError, EOFError, KeyError):
                continue  # No worker of this job, but perhaps a probe of the port.
    for (_, use), peer in peers.items():
        peer.send_bytes(_greeting(addresses, 0, use))
    return [{index: peers[index, use] for index in others} for use in _USES]


@contextlib.contextmanager
def _listening(address: str) -> Iterator[socket.socket]:
    """As the strategy's server does, on every interface: the name may be that of a proxy."""
    host, port = _host_and_port(address)
    local = host == "localhost" or host.startswith("127.")
    both = not local and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both else socket.AF_INET
    try:
        server = socket.create_server(
            (host if local else "", port), family=family, dualstack_ipv6=both
        )
    except OSError as error:
        raise RuntimeError(
            f"The chief cannot listen at {address} ({error}). Free that port, or change TF_CONFIG."
        ) from None
    with server:
        server.settimeout(_PATIENCE_SECS)
        yield server
