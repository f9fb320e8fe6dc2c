#!/usr/bin/env python3
"""Runs a `tensor` command line in N shares on Dask.

    dask_shares.py --shares 64 -- eval 'x - x.mean(0)' s3://lab/in.zarr -o s3://lab/out.zarr

Every worker needs `tensor`, the credentials in its environment, and any files under the same paths.
The exit status is that of `tensor`: 0, 1 if `diff` or `check` finds something, and 2 for trouble.
"""

import argparse
import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass

from distributed import Client, LocalCluster, as_completed

FOUND, TROUBLE = 1, 2


@dataclass(frozen=True)
class Finished:
    status: int
    output: str


def run_share(command: list[str], folder: str) -> Finished:
    """Raises if the share should be tried again. A verdict of `diff` or `check` is no such failure."""
    ran = subprocess.run(
        command,
        cwd=folder if os.path.isdir(folder) else None,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if ran.returncode not in (0, FOUND):
        raise RuntimeError(ran.stderr.strip() or f"tensor ended with status {ran.returncode}")
    return Finished(ran.returncode, ran.stdout)


def run_job(client: Client, program: str, words: list[str], shares: int, retries: int) -> int:
    parts = {}
    for index in range(shares):
        part = f"{index}/{shares}"
        command = [program, "--part", part, *words]
        parts[client.submit(run_share, command, os.getcwd(), retries=retries, pure=False)] = part
    status = 0
    for done, future in enumerate(as_completed(parts), 1):
        if error := future.exception():
            # The shares that are done stay done, so the same line can be run again.
            print(f"share {parts[future]} failed: {error}", file=sys.stderr)
            client.cancel(list(parts))
            return TROUBLE
        finished: Finished = future.result()
        status = max(status, finished.status)
        print(finished.output, end="", flush=True)
        print(f"{done} of {shares} shares done", file=sys.stderr)
    return status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shares", type=int, required=True, metavar="N")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="default: a cluster on this machine")
    parser.add_argument("--workers", type=int, default=2, metavar="N", help="of that cluster (default: 2)")
    parser.add_argument("--retries", type=int, default=2, metavar="N", help="for each share (default: 2)")
    parser.add_argument("--tensor", default="tensor", metavar="PATH", help="the program on the workers")
    parser.add_argument("words", nargs="+", metavar="WORD", help="the command line, after --")
    args = parser.parse_args()
    if args.shares < 1:
        parser.error("--shares must be 1 or more")
    with ExitStack() as stack:
        # `tensor` uses every core, so a worker runs one share at a time.
        cluster = args.scheduler or stack.enter_context(
            LocalCluster(n_workers=args.workers, threads_per_worker=1, dashboard_address=None, silence_logs="CRITICAL")
        )
        client = stack.enter_context(Client(cluster))
        return run_job(client, args.tensor, args.words, args.shares, args.retries)


if __name__ == "__main__":
    sys.exit(main())
