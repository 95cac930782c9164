"""The finding for a fault of our own, in any stage of a conversion."""

import os
from pathlib import PurePosixPath

from tfmigrate.base.findings import Code, Finding, Severity

TOOL_FAULT = Code(
    "TFM102",
    Severity.ERROR,
    "tfmigrate failed on a file",
    "A rule crashed or produced invalid code, so the file was left as it was.",
    "Convert the file by hand, and report the fault with the file attached.",
)


def fault_in(path: PurePosixPath, error: BaseException) -> Finding:
    """With TFMIGRATE_DEBUG set, this raises `error` instead."""
    if os.environ.get("TFMIGRATE_DEBUG"):
        raise error
    return TOOL_FAULT.at(path, 1, f"tfmigrate failed here: {error!r}")
