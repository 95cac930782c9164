"""Tells when a program may have failed on its containment, and what to do about that."""

import re

from tfmigrate.commands.verify.containment.orders import Containment, Kind
from tfmigrate.commands.verify.probes.files import REFUSAL
from tfmigrate.commands.verify.result import Result

_NO_NETWORK = re.compile(
    r"network is unreachable|connection refused|name resolution|name or service not known"
    r"|nodename nor servname|(could ?n.t|could not|unable to|failed to) (resolve|connect)"
    r"|can.t connect|urlopen error|failed to establish a new connection|URL fetch failure"
    r"|connection to server .* failed",
    re.IGNORECASE,
)
_DENIED = re.compile("permission denied|operation not permitted", re.IGNORECASE)
_BEYOND_OVERLAY = re.compile(
    "value too large for defined data type|read-only file system|device or resource busy"
    "|invalid cross-device link",
    re.IGNORECASE,
)
_NETWORK = (
    "It may need the network, which `verify` keeps from the programs. Give it local files, or "
    "pass `--allow-network`, which also lets it change what it reaches."
)
_BUCKET = (
    "It tried to write to a bucket or another remote file system. Name a local folder in its "
    "place, with a copy of any checkpoint that it should resume from."
)
_FENCE = (
    "This system has no overlays, so the programs run in a copy of the project and may write "
    "nowhere else, nor connect to a server. Give them paths in the project, or pass "
    "`--allow-network` for the servers, or `--uncontained` to lift both limits."
)
_VIEW = (
    "It may have changed something that the private view cannot stand in for, such as a mount or "
    "a file of another user or group. Name that path in the command, or use a folder of your own."
)
_UNCONTAINED = "The programs ran uncontained, and may have changed files outside the project."


def explain(result: Result, containment: Containment) -> None:
    if containment.kind is Kind.NONE:
        result.note(_UNCONTAINED)
    failure = result.failure
    if failure is None:
        return
    # When one worker of a cluster fails, the others complain of their connections to it.
    clustered = failure.side == "converted" and result.workers > 1
    told = failure.error if clustered else f"{failure.error}\n{failure.output}"
    if advice := _advice(told, containment):
        if result.doubt:
            result.doubt += f" {advice}"
        else:
            result.note(advice)


def _advice(told: str, containment: Containment) -> str:
    if REFUSAL in told:
        return _BUCKET
    if _NO_NETWORK.search(told) and not containment.network:
        return _NETWORK
    if containment.kind is Kind.FENCE and _DENIED.search(told):
        return _FENCE
    return _VIEW if containment.kind is Kind.VIEW and _BEYOND_OVERLAY.search(told) else ""
