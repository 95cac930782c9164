"""Whether SIGTERM ends a worker's child, and reaches the handler that the worker had."""

import json
import multiprocessing
import signal
import time

from keras_support import current_task, multi_worker_strategy

caught = []
if current_task().is_chief:
    signal.signal(signal.SIGTERM, lambda number, _: caught.append(number))
multi_worker_strategy()

if current_task().is_chief:
    signal.raise_signal(signal.SIGTERM)
    result = caught
else:
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(10,))
    child.start()
    child.terminate()
    child.join()
    result = child.exitcode
print("RESULT", json.dumps(result))
