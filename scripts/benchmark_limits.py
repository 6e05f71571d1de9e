"""Time `spamnb classify` on messages built to exhaust it, and on a huge mbox.

python scripts/benchmark_limits.py [--mbox-megabytes N]
"""

import runpy
import tempfile
from pathlib import Path

import click
from measuring import SPAMNB, cost

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "corpora" / "samples"
EXTREMES = runpy.run_path(str(ROOT / "tests" / "extremes.py"))["EXTREMES"]


def write_mbox(path, megabytes):
    """Distinct messages of about 20 kB."""
    filler = b"".join(sample.read_bytes() for sample in sorted(SAMPLES.glob("ham/*")))[:20_000]
    with path.open("wb") as mbox:
        for number in range(megabytes * 2**20 // len(filler)):
            mbox.write(b"From a@example.com Mon Mar  3 08:00:00 2025\nSubject: %d\n\n" % number)
            mbox.write(filler + b"\n\n")


@click.command(help=__doc__)
@click.option("--mbox-megabytes", default=2048, show_default=True)
def main(mbox_megabytes):
    with tempfile.TemporaryDirectory() as folder:
        model, path = Path(folder, "model.db"), Path(folder, "input")

        def print_row(name, limit, *command):
            seconds, megabytes = cost(SPAMNB, *command, path, "--model", model)
            click.echo(f"| {name} | {seconds:.2f} | {megabytes:.0f} | {limit or 'none'} |")

        cost(SPAMNB, "train", SAMPLES, "--model", model)
        click.echo("| Input | Seconds | Peak MB | Limit reached |\n|---|---|---|---|")
        for name, (build, limit) in EXTREMES.items():
            path.write_bytes(build())
            print_row(name, limit, "classify")
        write_mbox(path, mbox_megabytes)
        print_row(f"{mbox_megabytes:,} MB mbox, `classify`", None, "classify")
        print_row(f"{mbox_megabytes:,} MB mbox, `train`", None, "train", "--ham")


if __name__ == "__main__":
    main()
