"""`spamnb model`: backup, restore, merge, prune and words."""

import re
import time
from datetime import datetime
from pathlib import Path

import click

from spamnb.cli.options import model_option, open_existing_model, open_model
from spamnb.cli.output import json_option, note, print_json, print_table, say

_AGE = re.compile(r"(\d+(?:\.\d+)?) ?(s|h|d|w|mo?|y|)(?:econds?|ours?|ays?|eeks?|nths?|ears?)?")
_DAY = 86400
_SECONDS = {"s": 1, "h": 3600, "": _DAY, "d": _DAY, "w": 7 * _DAY, "y": 365 * _DAY}
_SECONDS |= {"m": 30 * _DAY, "mo": 30 * _DAY}


@click.group()
def model() -> None:
    """Back up, restore, merge, prune or look into a model."""


@model.command()
@click.argument("file", type=click.Path(path_type=Path))
@model_option
@json_option
def backup(file: Path, model: str | None, as_json: bool) -> None:
    """Write a portable copy of the model, even while it is in use."""
    from spamnb.store.backup import write_backup

    messages = write_backup(open_existing_model(model).store, file)
    _report(as_json, f"Saved {messages:,} messages to {file}.", messages=messages)


@model.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace the model if it exists.")
@model_option
@json_option
def restore(file: Path, force: bool, model: str | None, as_json: bool) -> None:
    """Make the model from a backup."""
    from spamnb.store.backup import restore_backup

    store = open_model(model).store
    messages, moved_to = restore_backup(store, file, overwrite=force)
    if moved_to:
        note(f"The damaged file is kept as {moved_to}.")
    _report(as_json, f"Restored {messages:,} messages to {store.database.name}.", messages=messages)


@model.command()
@click.argument("others", nargs=-1, required=True, metavar="MODEL...")
@model_option
@json_option
def merge(others: tuple[str, ...], model: str | None, as_json: bool) -> None:
    """Add what other models have learned. Shared messages count once."""
    from spamnb.filtering import maintenance

    stores = [open_existing_model(other).store for other in others]
    counts = maintenance.merge(open_model(model).store, stores)._asdict()
    summary = "{new:,} new, {shared:,} shared, {relabelled:,} relabelled."
    _report(as_json, summary.format(**counts), **counts)


def _moment(_context: click.Context, _option: click.Parameter, text: str) -> float:
    # A bare number is days, unless it could be a year or a date.
    if (age := _AGE.fullmatch(text.strip().lower())) and (age[2] or float(age[1]) < 1900):
        return time.time() - float(age[1]) * _SECONDS[age[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise click.BadParameter("give an age (90d, 8w, 6m, 2y) or a date (2025-01-31).") from None


@model.command()
@click.option(
    "--older-than", "moment", required=True, callback=_moment, metavar="AGE",
    help="An age (90d, 8w, 6m, 2y) or a date (2025-01-31).",
)  # fmt: skip
@click.option("--by-arrival", is_flag=True, help="Count from when mail arrived, not was learned.")
@click.option("--dry-run", is_flag=True, help="Show how many would be forgotten, and stop.")
@model_option
@json_option
def prune(moment: float, by_arrival: bool, dry_run: bool, model: str | None, as_json: bool) -> None:
    """Forget old mail, and give its space back."""
    from spamnb.filtering import maintenance

    store = open_existing_model(model).store
    if dry_run:
        with store.reading() as view:
            count = len(maintenance.older_than(view, moment, by_arrival))
        _report(as_json, f"Dry run: {count:,} would be forgotten.", forgotten=count, dry_run=True)
        return
    count = maintenance.prune(store, moment, by_arrival)
    _report(as_json, f"{count:,} forgotten.", forgotten=count)
    with store.reading() as view:
        if arrived_earlier := len(maintenance.older_than(view, moment, by_arrival=True)):
            note(f"{arrived_earlier:,} more arrived before then; --by-arrival forgets those too.")


@model.command()
@click.option(
    "--top", type=click.IntRange(min=1), default=20, show_default=True, metavar="N",
    help="Words to show for each class.",
)  # fmt: skip
@model_option
@json_option
def words(top: int, model: str | None, as_json: bool) -> None:
    """List the most telling words of each class."""
    from spamnb.filtering.maintenance import telling_words

    with open_existing_model(model).store.reading() as view:
        found = telling_words(view.evidence(None), view.records(), top)
    if as_json:
        for word in found:
            print_json(word._asdict())
    else:
        rows = [(w.label, f"{w.log_odds:+.2f}", w.spam, w.ham, w.word) for w in found]
        print_table(["Towards", "Log-odds", "Spam", "Ham", "Word"], rows)


def _report(as_json: bool, sentence: str, **facts: object) -> None:
    if as_json:
        print_json(facts)
    else:
        say(sentence)
