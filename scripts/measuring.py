"""Timing whole commands, for the benchmarks."""

import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

SPAMNB = Path(sys.executable).with_name("spamnb")

# A child's peak memory starts from its parent's, so a small process does the launching.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
seconds = time.perf_counter() - start
print(status, seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # of the largest process


def cost(*command, stdin=b"", statuses=(0,)):
    launcher = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, input=stdin, capture_output=True, check=True)
    status, seconds, kilobytes = done.stdout.split()
    if int(status) not in statuses:
        sys.exit(f"{command} failed: {done.stderr.decode()}")
    return Cost(float(seconds), int(kilobytes) / 1024)


def milliseconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - start)
