"""Sorting an account once, as a rehearsal, or for as long as mail keeps coming."""

import time
from collections.abc import Iterator
from pathlib import Path

from spamnb.delivery.imap.account import Account
from spamnb.delivery.imap.connection import Login, ServerTrouble, connect
from spamnb.delivery.imap.ledger import open_ledger
from spamnb.delivery.imap.sorting import Event, Sorter
from spamnb.filtering import SpamFilter

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 300


def sort_account(
    login: Login, mail: SpamFilter, state: Path, junk: str | None, *, watch: bool, dry_run: bool
) -> Iterator[Event | ServerTrouble]:
    """What happens, as it happens. While watching, trouble is reported and outlasted."""
    if dry_run:
        mail = _copy_in_memory(mail)
    pause = _FIRST_PAUSE_SECONDS
    with open_ledger(state, dry_run=dry_run) as ledger:
        while True:
            try:
                with connect(login) as client:
                    sorter = Sorter(Account(client), ledger, mail, junk, dry_run)
                    yield from sorter.round()
                    while watch:
                        sorter.wait_for_mail()
                        yield from sorter.round()
                        pause = _FIRST_PAUSE_SECONDS
                return
            except ServerTrouble as trouble:
                if not watch:
                    raise
                ledger.commit()
                yield trouble
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _copy_in_memory(mail: SpamFilter) -> SpamFilter:
    """A real run learns before it judges, so a rehearsal must too."""
    copy = SpamFilter(":memory:", method=mail.method)
    with mail.store.reading() as view, copy.store.writing() as change:
        change.summary.settings = view.evidence([]).summary.settings
        change.add(view.records())
    return copy
