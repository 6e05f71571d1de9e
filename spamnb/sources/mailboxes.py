"""Finding the mailboxes under a path: Maildirs, mbox files, client stores and plain folders."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from spamnb.sources.files import Found, Skipped, read_file
from spamnb.sources.folders import Role, decode_folder_name, role_of_name, role_of_path
from spamnb.sources.marks import Marks, maildir_marks, marks_in

_MBOX_SUFFIX = re.compile(r"(?:\.(?:mbox|mbx|sbd|imapmbox))?(?:\.gz)?$", re.IGNORECASE)
# What stores keep beside the mail. A model is here too: closing it would drop SQLite's locks.
_BOOKKEEPING = re.compile(
    r"\..*|dovecot[.-].*|subscriptions|maildirfolder|table_of_contents|cmds|Thumbs\.db|desktop\.ini"
    r"|(?:filter|junk)log\.html|.*\.(?:msf|dat|plist|json|lock|emlxpart|sqlite|db|db-wal|db-shm)"
)
_NO_MAIL_INSIDE = re.compile(r"\..*|MailData|__MACOSX|.*\.(?:mozmsgs|wdseml)")
_INBOXES = frozenset({"inbox", "inbox.mbox"})
_MAILDIR_PARTS = ("cur", "new", "tmp")


@dataclass
class Mailbox:
    names: tuple[str, ...]  # its path from the top of the source
    role: Role
    in_store: bool  # a mail program keeps it, as against a person's folder of files
    is_maildir: bool = False
    files: list[str] = field(default_factory=list)
    problems: list[Skipped] = field(default_factory=list)

    def read(self) -> Iterator[Found | Skipped]:
        yield from self.problems
        for path in self.files:
            for item in read_file(path, self.is_maildir or path.lower().endswith(".eml")):
                # Clients keep an empty file for an empty folder.
                if not (self.in_store and item == Skipped(path, "is empty")):
                    yield item

    def marks(self, message: Found, even_if_loose: bool = False) -> Marks:
        """A message that a person saved by itself is wanted, whatever a store once noted on it."""
        assert isinstance(message.content, bytes)
        if not (self.in_store or message.in_mbox or even_if_loose):
            return Marks()
        if self.is_maildir:
            return maildir_marks(message.source, message.content)
        return marks_in(message.content)


def mailbox_name(path: str) -> str:
    """A folder's or mbox file's name, without the affixes that stores give it."""
    name = os.path.basename(os.path.abspath(path))
    return decode_folder_name(_MBOX_SUFFIX.sub("", name, count=1).lstrip("."))


def find_mailboxes(path: str) -> list[Mailbox]:
    if not os.path.isdir(path):
        return [Mailbox((), Role.KEPT, path.endswith(".mbox"), files=[path])]
    return list(_walk(path, _Place(in_apple=path.rstrip("/").endswith(".mbox")), set()))


class _Place(NamedTuple):
    names: tuple[str, ...] = ()
    mail_path: tuple[str, ...] = ()  # as a mail client shows it, from the top of the account
    in_apple: bool = False

    def inside(self, name: str, in_apple: bool = False) -> "_Place":
        # Maildir++, OfflineIMAP and some mbox stores write Junk/Old as Junk.Old.
        return _Place((*self.names, name), (*self.mail_path, *name.split(".")), in_apple)


def _walk(path: str, place: _Place, visited: set[str]) -> Iterator[Mailbox]:
    if os.path.realpath(path) in visited:
        return
    visited.add(os.path.realpath(path))
    is_maildir = _is_maildir(path)
    own = Mailbox(
        place.names, role_of_path(place.mail_path), place.in_apple or is_maildir, is_maildir
    )
    files, folders = _listing(path, own)
    if "prefs.js" in files:  # a whole Thunderbird profile
        files, folders = [], [name for name in folders if name in ("Mail", "ImapMail")]
    in_account = is_maildir or not _INBOXES.isdisjoint(map(str.lower, files + folders))

    mbox_files = []
    if is_maildir:
        for part in [os.path.join(path, part) for part in ("cur", "new") if part in folders]:
            own.files += [os.path.join(part, f) for f in _listing(part, own)[0] if f[0] != "."]
        folders = [name for name in folders if name not in _MAILDIR_PARTS]
    else:
        indexed = {name.removesuffix(".msf") for name in files if name.endswith(".msf")}
        for name in files:
            file = os.path.join(path, name)
            if name in indexed or (not place.in_apple and _is_mbox_file(name, file)):
                mbox_files.append(file)
            elif not _BOOKKEEPING.fullmatch(name):
                own.files.append(file)
    yield own

    for file in mbox_files:
        inner = place.inside(mailbox_name(file))
        yield Mailbox(inner.names, role_of_path(inner.mail_path), True, files=[file])
    for folder in (os.path.join(path, name) for name in folders):
        if inner_place := _place_of(folder, place, in_account):
            yield from _walk(folder, inner_place, visited)


def _place_of(folder: str, parent: _Place, in_account: bool) -> _Place | None:
    """None for a folder that holds no mail."""
    on_disk, name = os.path.basename(folder), mailbox_name(folder)
    if _is_maildir(folder):
        # A dotted folder's parent is the account itself, whatever that is called.
        if on_disk.startswith(".") and role_of_path(parent.mail_path) is Role.KEPT:
            parent = parent._replace(mail_path=())
        return parent.inside(name)
    if on_disk.lower().endswith((".mbox", ".imapmbox", ".sbd")):
        return parent.inside(name, in_apple=not on_disk.endswith(".sbd"))
    if parent.in_apple:
        return None if on_disk == "Attachments" else parent
    if _NO_MAIL_INSIDE.fullmatch(on_disk):
        return None
    if in_account or parent.mail_path or role_of_name(name) not in (Role.KEPT, Role.UNCLEAR):
        return parent.inside(name)
    return _Place((*parent.names, name))


def _listing(path: str, mailbox: Mailbox) -> tuple[list[str], list[str]]:
    """The names of the files and of the folders in `path`, sorted."""
    try:
        with os.scandir(path) as found:
            entries = sorted(found, key=lambda entry: entry.name)
        return [e.name for e in entries if e.is_file()], [e.name for e in entries if e.is_dir()]
    except OSError as error:
        mailbox.problems.append(Skipped(path, f"cannot be read: {error.strerror}"))
        return [], []


def _is_maildir(path: str) -> bool:
    # Archives and copies often lose the empty ones of the three folders.
    return os.path.isdir(os.path.join(path, "cur")) or all(
        os.path.isdir(os.path.join(path, part)) for part in ("new", "tmp")
    )


def _is_mbox_file(name: str, path: str) -> bool:
    """Whether a file is a whole mail folder, whose name says what is in it."""
    stem = name.lower().removesuffix(".gz")
    if stem.endswith((".mbox", ".mbx")):
        return not name.startswith(".")
    if stem.endswith((".eml", ".emlx", ".txt")) or _BOOKKEEPING.fullmatch(name):
        return False
    is_numbered = "." in stem or name[0].isdigit()  # like the single messages of MH and corpora
    if is_numbered and role_of_path(stem.split(".")) is Role.KEPT:
        return False
    try:
        with open(path, "rb") as file:
            return file.read(5).startswith((b"From ", b"\x1f\x8b")) or file.tell() == 0
    except OSError:
        return False  # Reading it as a message will report why.
