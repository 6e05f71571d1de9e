"""An account's folders and messages. Only `Account.move` changes anything on the server."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from spamnb.delivery.imap.connection import ServerTrouble
from spamnb.errors import SpamnbError
from spamnb.mail.limits import MESSAGE_BYTES
from spamnb.sources.folders import Role, role_of_path

INBOX = "INBOX"
# It travels with the message, and so outlasts our own records and the server's UIDs.
MOVED_KEYWORD = "SpamnbMoved"

# Views, such as Gmail's All Mail, show other folders' mail again, sent mail and drafts included.
_LEFT_OUT = {"\\noselect", "\\nonexistent", "\\all", "\\flagged", "\\important"}
_UIDS_PER_SEARCH = 50_000  # imaplib refuses a reply line of over a megabyte.
_UIDS_PER_FETCH = 500  # Servers refuse long command lines.
_BYTES_PER_FETCH = 8 * 2**20
_IDLE_SECONDS = 300
_POLL_SECONDS = 60


class Folder(NamedTuple):
    name: str
    role: Role


class Edition(NamedTuple):
    """What a folder says of itself when opened."""

    validity: int  # UIDs mean nothing once this changes.
    next_uid: int
    messages: int
    last_change: int | None  # Only servers with CONDSTORE tell.


class Listing(NamedTuple):
    uid: int
    flags: str  # lower-case, with spaces between
    arrived: float
    size: int


class Account:
    def __init__(self, client: IMAPClient) -> None:
        self._client = client
        self._keeps_keywords = False
        client.normalise_times = False  # Arrival times must not depend on our time zone.
        if client.has_capability("ENABLE") and client.has_capability("CONDSTORE"):
            client.enable("CONDSTORE")

    def folders(self, junk_name: str | None) -> tuple[list[Folder], Folder]:
        """The user's own folders, and the one that spam goes to."""
        listed = self._client.list_folders()
        uses = {name: {flag.decode().lower() for flag in flags} for flags, _, name in listed}
        if junk_name in uses:
            uses[junk_name].add("\\junk")
        foreign = self._foreign_prefixes()
        folders = []
        for _, delimiter, name in listed:
            if uses[name] & _LEFT_OUT or name.startswith(foreign):
                continue
            separator = (delimiter or b"\0").decode()
            parts = name.split(separator)
            lineage = (separator.join(parts[: depth + 1]) for depth in range(len(parts)))
            role = role_of_path(
                parts, (flag for folder in lineage for flag in uses.get(folder, ()))
            )
            folders.append(Folder(INBOX if name.upper() == INBOX else name, role))

        junk = [f for f in folders if f.role is Role.JUNK and f.name != INBOX]
        if junk_name is not None:
            junk = [folder for folder in junk if folder.name == junk_name]
        if not junk:
            raise SpamnbError("found no junk folder; create one, or give its full name with --junk")
        return folders, min(junk, key=lambda f: ("\\junk" not in uses[f.name], len(f.name)))

    def examine(self, folder: str) -> Edition | None:
        """Open a folder read-only. None if the server will not open it."""
        try:
            state = self._client.select_folder(folder, readonly=True)
        except IMAPClientAbortError:
            raise
        except IMAPClientError:
            return None
        return Edition(
            state[b"UIDVALIDITY"],
            state.get(b"UIDNEXT", 0),
            state[b"EXISTS"],
            state.get(b"HIGHESTMODSEQ"),
        )

    def reopen(self, folder: str, validity: int, *, to_move: bool = False) -> None:
        """Open a folder in which UIDs from earlier are about to be used."""
        state = self._client.select_folder(folder, readonly=not to_move)
        if state[b"UIDVALIDITY"] != validity:
            raise ServerTrouble(f"the server has just renumbered {folder}; run this again")
        permanent = {flag.decode().lower() for flag in state.get(b"PERMANENTFLAGS", ())}
        self._keeps_keywords = bool(permanent & {"\\*", MOVED_KEYWORD.lower()})

    def listings(self, messages: int) -> Iterator[Listing]:
        """All that is in the open folder, which has about this many `messages`."""
        for first in range(1, messages + 1, _UIDS_PER_SEARCH):
            last = first + _UIDS_PER_SEARCH - 1
            uids = self._client.search(f"{first}:{last if last < messages else '*'}")
            for start in range(0, len(uids), _UIDS_PER_FETCH):
                some = uids[start : start + _UIDS_PER_FETCH]
                fetched = self._client.fetch(some, ["FLAGS", "INTERNALDATE", "RFC822.SIZE"])
                for uid, data in fetched.items():
                    if data.get(b"RFC822.SIZE") is None:  # It has just been expunged.
                        continue
                    # The parser turns a keyword of digits into a number.
                    flags = b" ".join(f for f in data[b"FLAGS"] if isinstance(f, bytes))
                    date = data[b"INTERNALDATE"]
                    arrived = date.timestamp() if date else 0
                    yield Listing(
                        uid, flags.decode("latin-1").lower(), arrived, data[b"RFC822.SIZE"]
                    )

    def download(self, sizes: dict[int, int]) -> Iterator[tuple[int, bytes]]:
        """The open folder's messages with these UIDs and sizes. They stay unread."""
        for uids in _batches(sizes.items()):
            is_huge = max(sizes[uid] for uid in uids) > MESSAGE_BYTES
            request = f"BODY.PEEK[]<0.{MESSAGE_BYTES + 1}>" if is_huge else "BODY.PEEK[]"
            for uid, data in self._client.fetch(uids, [request]).items():
                if raw := data.get(b"BODY[]<0>" if is_huge else b"BODY[]"):
                    yield uid, raw

    def move(self, uid: int, destination: str, *, is_copied: bool) -> bool:
        """Move a message out of the open folder, unless the user has dealt with it meanwhile.

        `is_copied` resumes a move that was cut short after its COPY.
        """
        client = self._client
        if not client.search(["UID", uid, "UNSEEN", "UNFLAGGED"] + ["UNDELETED"] * (not is_copied)):
            return False
        if self._keeps_keywords:
            client.add_flags([uid], [MOVED_KEYWORD], silent=True)
        if client.has_capability("MOVE"):
            client.move([uid], destination)
            return True
        if not is_copied:
            client.copy([uid], destination)
        client.add_flags([uid], ["\\Deleted"], silent=True)
        # A plain EXPUNGE would take everything else that is marked as deleted with it.
        if client.has_capability("UIDPLUS"):
            client.uid_expunge([uid])
        return True

    def wait_for_mail(self, since: Edition) -> None:
        """Return when the inbox may have changed, or after some minutes."""
        now = self.examine(INBOX)
        if now is not None and now.next_uid != since.next_uid:
            return
        if not self._client.has_capability("IDLE"):
            time.sleep(_POLL_SECONDS)
            return
        self._client.idle()
        self._client.idle_check(timeout=_IDLE_SECONDS)
        self._client.idle_done()

    def _foreign_prefixes(self) -> tuple[str, ...]:
        """Where other people's and public folders are."""
        if not self._client.has_capability("NAMESPACE"):
            return ()
        spaces = self._client.namespace()
        return tuple(name for name, _ in [*(spaces.other or ()), *(spaces.shared or ())] if name)


def _batches(sizes: Iterable[tuple[int, int]]) -> Iterator[Sequence[int]]:
    batch: list[int] = []
    total = 0
    for uid, size in sizes:
        if batch and (total + size > _BYTES_PER_FETCH or len(batch) == _UIDS_PER_FETCH):
            yield batch
            batch, total = [], 0
        batch.append(uid)
        total += size
    if batch:
        yield batch
