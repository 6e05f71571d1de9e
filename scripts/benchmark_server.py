"""Time `spamnb serve` beside SpamAssassin's `spamd -L`, through the real spamc, on the same mail.

CORPUS is a folder with a TREC-style `index`. In one run another process trains without a pause:
it learns a batch and forgets it again. The model is thus always in one of two states, and a reply
is wrong unless it is, byte for byte, what the library gives in one of them.
"""

import itertools
import multiprocessing
import os
import random
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from spamnb import SpamFilter
from spamnb.delivery.dialects import spamassassin_headers
from spamnb.mail.stamping import stamp

CLIENTS, TRAINER_BATCH, WARM_UP = 16, 50, 32
Example = tuple[bytes, str]


def spamc(port: int, *options: str, raw: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    command = ["spamc", "-F", os.devnull, "-x", "-s", "9000000", "-d", "127.0.0.1", "-p", str(port)]
    return subprocess.run([*command, *options], input=raw, capture_output=True, check=False)


@contextmanager
def serving(*command: str) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    listen = f"--listen=127.0.0.1:{port}"
    with subprocess.Popen([*command, listen], stderr=subprocess.DEVNULL) as server:
        try:
            while spamc(port, "-K").returncode:
                if server.poll() is not None:
                    raise click.ClickException(f"{' '.join(command)} did not start")
            yield port
        finally:
            server.terminate()


def measure(
    name: str,
    port: int,
    messages: list[bytes],
    is_right: Callable[[int, bytes], bool],
    *options: str,
) -> float:
    """Print a row of the table, and return the messages per second."""

    def ask(number: int) -> tuple[float, bool, bool]:
        start = time.perf_counter()
        done = spamc(port, *options, raw=messages[number])
        return time.perf_counter() - start, done.returncode != 0, not is_right(number, done.stdout)

    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(ask, range(len(messages))[:WARM_UP]))
        start = time.perf_counter()
        seconds, failed, wrong = zip(*clients.map(ask, range(len(messages))), strict=True)
        rate = len(messages) / (time.perf_counter() - start)
    percentiles = statistics.quantiles(seconds, n=100)
    print(
        f"| {name} | {len(messages):,} | {sum(failed)} | {sum(wrong)} | {rate:.1f}"
        f" | {percentiles[49] * 1000:,.0f} ms | {percentiles[98] * 1000:,.0f} ms |"
    )
    return rate


def keep_training(model: Path, batch: list[Example], commits: Any) -> None:
    with SpamFilter(model) as mail:
        while True:
            mail.learn_many(batch, executor=1)
            mail.forget_many(raw for raw, _ in batch)
            commits.value += 2


def prepare(model: Path, examples: list[Example], messages: list[bytes]) -> list[tuple[int, int]]:
    """Train the model. Returns each reply's hash without the trainer's batch and with it."""

    def replies() -> list[int]:
        pairs = zip(messages, mail.classify_many(messages), strict=True)
        return [hash(stamp(raw, spamassassin_headers(verdict))) for raw, verdict in pairs]

    with SpamFilter(model) as mail:
        mail.learn_many(examples[TRAINER_BATCH:])
        without_batch = replies()
        mail.learn_many(examples[:TRAINER_BATCH])
        with_batch = replies()
        mail.forget_many(raw for raw, _ in examples[:TRAINER_BATCH])
    return list(zip(without_batch, with_batch, strict=True))


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--requests", default=5000, show_default=True)
@click.option("--spamd-requests", default=500, show_default=True, help="The first of the same.")
def main(corpus: Path, requests: int, spamd_requests: int) -> None:
    index = [line.split() for line in (corpus / "index").read_text().splitlines()]
    examples = [((corpus / path).read_bytes(), label) for label, path in index]
    random.Random(0).shuffle(examples)
    messages = [raw for raw, _ in itertools.islice(itertools.cycle(examples), requests)]
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.2f}, {CLIENTS} clients\n")
    print("| Server | Requests | Failed | Wrong | Messages/s | Median | 99th percentile |")
    print("|---" * 7 + "|")

    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.db")
        right = prepare(model, examples, messages)
        with serving(sys.executable, "-m", "spamnb", "serve", f"--model={model}") as port:
            alone = measure("spamnb", port, messages, lambda n, out: hash(out) == right[n][0])
            pings = [b""] * spamd_requests  # What starting spamc costs: no server could be faster.
            measure("spamnb, PING only", port, pings, lambda _, out: b"SPAMD" in out, "-K")
            commits = multiprocessing.RawValue("i")
            trainer = multiprocessing.Process(
                target=keep_training, args=(model, examples[:TRAINER_BATCH], commits), daemon=True
            )
            trainer.start()
            name = "spamnb, while training"
            busy = measure(name, port, messages, lambda n, out: hash(out) in right[n])
            if not trainer.is_alive():
                raise click.ClickException("the trainer failed")
            trainer.terminate()
            trainer.join()

    # Without its Bayes rules spamd is at its fastest, and writes nothing.
    spamd = [shutil.which("spamd") or "/usr/sbin/spamd", "-L", "-x", "--cf=use_bayes 0"]
    spamd += ["--syslog=stderr", *(["--username=nobody"] if os.getuid() == 0 else [])]
    with serving(*spamd) as port:
        some = messages[:spamd_requests]
        peer = measure("spamd -L", port, some, lambda _, out: b"X-Spam-Status: " in out)
    print(f"\nspamnb's rate is {alone / peer:.1f} times spamd's, and {busy / peer:.1f} times")
    print(f"while the trainer made {commits.value} commits of {TRAINER_BATCH} messages.")


if __name__ == "__main__":
    main()
