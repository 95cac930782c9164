"""Run a program as a cluster of workers on this machine: local_workers.py N SCRIPT [ARGS]"""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack


def free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in held]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workers", type=int)
    parser.add_argument("program", nargs=argparse.REMAINDER)
    options = parser.parse_args()

    cluster = {"worker": free_addresses(options.workers)}
    workers: list[subprocess.Popen[bytes]] = []
    try:
        for index in range(options.workers):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            print(f"worker {index}: TF_CONFIG={config}", file=sys.stderr)
            environment = {"TF_CPP_MIN_LOG_LEVEL": "2", **os.environ, "TF_CONFIG": config}
            workers.append(subprocess.Popen([sys.executable, *options.program], env=environment))
        # The others would wait for ever for a worker that has failed.
        while True:
            statuses = [worker.poll() for worker in workers]
            if any(statuses) or None not in statuses:
                return int(any(statuses))
            time.sleep(0.2)
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


if __name__ == "__main__":
    sys.exit(main())
