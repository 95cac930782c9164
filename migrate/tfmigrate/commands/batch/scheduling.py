"""Runs jobs side by side, on this machine or on a Dask cluster, and yields each as it ends."""

import os
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from tfmigrate.base.errors import ToolError
from tfmigrate.commands.batch.records import Job, Record
from tfmigrate.commands.batch.supervision import supervise

Results = Generator[tuple[Job, Record], None, None]
_CONNECT_SECONDS = 10


def run_locally(jobs: Sequence[Job], at_once: int) -> Results:
    stop = threading.Event()
    pool = ThreadPoolExecutor(at_once)
    try:
        futures = {pool.submit(supervise, job, stop): job for job in jobs}
        for future in as_completed(futures):
            job, error = futures[future], future.exception()
            yield job, _failed(job, error) if error else future.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def run_on_cluster(jobs: Sequence[Job], address: str) -> Results:
    try:
        import distributed
    except ImportError:
        raise ToolError(
            "--scheduler needs Dask. Install tfmigrate with the extra `dask`."
        ) from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ToolError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        for workdir in {job.workdir for job in jobs}:
            if not all(client.run(os.path.isdir, workdir).values()):
                raise ToolError(f"Some workers cannot see {workdir}. Give --workdir a shared one.")
        futures = {client.submit(_run_on_worker, job.to_json(), pure=False): job for job in jobs}
        for future in distributed.as_completed(futures):
            job = futures[future]
            try:
                record = future.result()
            except Exception as error:  # Whatever a worker dies of, the other jobs go on.
                record = _failed(job, error)
            yield job, record


def _run_on_worker(job_json: str) -> Record:
    job = Job.from_json(job_json)
    try:
        return supervise(job)
    except Exception as error:  # Dask would log the task's argument, with the URL in it.
        return _failed(job, error)


def _failed(job: Job, error: BaseException) -> Record:
    record = job.load()
    record.failure, record.cause = "The job could not be run.", repr(error)
    return record
