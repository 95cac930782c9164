"""Measures converted programs in one process: on the CPU, on one GPU, and on all. Linux only."""

import argparse
import sys

from jobs import Program, run_in_turns
from programs import ENDLESS, LEGACY, MODELS, converted, print_row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True, help="has TensorFlow's GPU build")
    parser.add_argument("--gpus", required=True, help="as CUDA_VISIBLE_DEVICES lists them")
    parser.add_argument("--models", choices=MODELS, nargs="+", default=MODELS)
    parser.add_argument("--seconds", type=float, default=5, help="to train for, after warming up")
    options = parser.parse_args()
    gpus = options.gpus.split(",")
    counts = sorted({0, 1, len(gpus)})
    # A step takes one of the original's batches for each replica.
    print_row("Batches per second", *(f"{count} GPU" if count else "CPU" for count in counts))
    for name in options.models:
        rates = []
        with converted(LEGACY / f"{name}.py") as script:
            for count in counts:  # Not in turns, since each takes all of a GPU's memory.
                seen = {"CUDA_VISIBLE_DEVICES": ",".join(gpus[:count]), "MOCK_GPUS": str(count)}
                python = options.python if count else sys.executable
                program = Program(python, script, [ENDLESS], environment=seen)
                ((worker,),) = run_in_turns([program], options.seconds)
                rates.append(worker.rate * max(count, 1))
        print_row(name, *(f"{rate:.1f}" for rate in rates))


if __name__ == "__main__":
    main()
