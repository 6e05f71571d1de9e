"""The scripts that users and maintainers run."""

import functools
import http.server
import io
import os
import runpy
import subprocess
import sys
import tarfile
import threading

import pytest

from spamnb import SpamFilter
from spamnb.filtering.spam_filter import STARTER_MODEL
from tests.support import ROOT, SAMPLES, contents_of, letter, program, spamnb_json

ARCHIVES = runpy.run_path(str(ROOT / "scripts/fetch_spamassassin.py"))["ARCHIVES"]


def script(name, *arguments):
    command = [sys.executable, ROOT / "scripts" / name, *map(str, arguments)]
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


def write_archive(path, count):
    folder = path.name[9:].removesuffix(".tar.bz2")
    names = [f"{folder}/{number:05}.{'0' * 32}" for number in range(1, count + 1)]
    with tarfile.open(path, "w:bz2") as archive:
        for name in [*names, f"{folder}/cmds", "../outside"]:
            content = letter(name)
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


@pytest.fixture
def mirror(tmp_path):
    folder = tmp_path / "mirror"
    folder.mkdir()
    for name, (_, count) in ARCHIVES.items():
        write_archive(folder / name, count)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_fetching_the_corpus(mirror, tmp_path):
    assert script("fetch_spamassassin.py", tmp_path / "corpus", "--url", mirror[1]).returncode == 0
    (report,) = spamnb_json("train", tmp_path / "corpus", "--dry-run")
    assert list(report["folders"].values()) == [{"ham": 4150, "spam": 1896}]
    assert not list(tmp_path.rglob("outside"))


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: write_archive(path, 249),
    ],
)
def test_a_bad_download_leaves_nothing_behind(mirror, tmp_path, harm):
    harm(mirror[0] / "20030228_hard_ham.tar.bz2")
    done = script("fetch_spamassassin.py", tmp_path / "corpus", "--url", mirror[1])
    assert done.returncode != 0
    assert "hard_ham" in done.stderr.splitlines()[-1]
    assert list(tmp_path.iterdir()) == [mirror[0]]


def test_the_shipped_starter_is_what_the_script_builds(spamassassin, tmp_path):
    script("build_starter.py", spamassassin, "--output", tmp_path / "starter.db").check_returncode()
    assert contents_of(SpamFilter(tmp_path / "starter.db")) == contents_of(SpamFilter.starter())
    assert STARTER_MODEL.stat().st_size < 3_000_000


def test_the_accuracy_benchmark_prints_a_row_for_each_filter():
    program("bogofilter"), program("crm")
    table = script("benchmark_accuracy.py", SAMPLES).stdout.splitlines()
    names = [row.split("|")[1].strip() for row in table[2:]]
    assert names == ["spamnb", "bogofilter", "CRM114 OSB", "CRM114 OSBF", "scikit-learn"]
