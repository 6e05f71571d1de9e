"""Helpers that many test files share."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
SAMPLES = ROOT / "corpora" / "samples"
SPAMNB = [sys.executable, "-m", "spamnb"]


def shared(name):
    """A path under ../shared, or skip the test."""
    if not (SHARED / name).exists():
        pytest.skip(f"needs ../shared/{name}")
    return SHARED / name


def program(name, *folders):
    """The path of an installed program, or skip the test."""
    search = os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"])
    return shutil.which(name, path=search) or pytest.skip(f"needs the program {name}")


def spamnb(*arguments, stdin=b"", status=0, **options):
    """Run the command, check its exit status, and return it with its output as text."""
    done = subprocess.run(
        [*SPAMNB, *map(str, arguments)], input=stdin, capture_output=True, check=False, **options
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, done.stderr
    return done


def spamnb_json(*arguments, **options):
    """The objects that the command prints with --json."""
    printed = spamnb(*arguments, "--json", **options).stdout
    return [json.loads(line) for line in printed.splitlines()]


def refusal(*arguments, **options):
    """The one line with which the command fails."""
    (line,) = spamnb(*arguments, status=3, **options).stderr.splitlines()
    assert "unexpected" not in line
    return line
