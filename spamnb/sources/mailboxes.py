"""Finding the mailboxes under a path: Maildirs, mbox files, client stores and plain folders."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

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
    return list(_Walk().folder(path, (), (), path.rstrip("/").endswith(".mbox")))


class _Walk:
    def __init__(self) -> None:
        self._visited: set[str] = set()

    def folder(
        self, path: str, names: tuple[str, ...], mail_path: tuple[str, ...], in_apple: bool
    ) -> Iterator[Mailbox]:
        """`mail_path` has those of the `names` that a mail client would show."""
        if os.path.realpath(path) in self._visited:
            return
        self._visited.add(os.path.realpath(path))
        own = Mailbox(names, role_of_path(mail_path), in_apple, _is_maildir(path))
        files, folders = _listing(path, own)
        if "prefs.js" in files:  # a whole Thunderbird profile
            files, folders = [], [name for name in folders if name in ("Mail", "ImapMail")]

        mbox_files = []
        if own.is_maildir:
            own.in_store = True
            for part in [os.path.join(path, part) for part in ("cur", "new") if part in folders]:
                own.files += [os.path.join(part, f) for f in _listing(part, own)[0] if f[0] != "."]
            folders = [name for name in folders if name not in _MAILDIR_PARTS]
        else:
            indexed = {name.removesuffix(".msf") for name in files if name.endswith(".msf")}
            for name in files:
                file = os.path.join(path, name)
                if name in indexed or (not in_apple and _is_mbox_file(name, file)):
                    mbox_files.append(file)
                elif not _BOOKKEEPING.fullmatch(name):
                    own.files.append(file)
        if own.files or own.problems or own.in_store or names:
            yield own

        for file in mbox_files:
            name = mailbox_name(file)
            yield Mailbox((*names, name), role_of_path((*mail_path, name)), True, files=[file])
        for name in folders:
            yield from self._subfolder(os.path.join(path, name), names, mail_path, in_apple)

    def _subfolder(
        self, path: str, names: tuple[str, ...], mail_path: tuple[str, ...], in_apple: bool
    ) -> Iterator[Mailbox]:
        on_disk, name = os.path.basename(path), mailbox_name(path)
        if _is_maildir(path):
            # Maildir++ writes Junk/Old as .Junk.Old, and OfflineIMAP as INBOX.Junk.Old.
            parts = tuple(name.split("."))
            shown = parts if on_disk.startswith(".") or parts[0] == "INBOX" else (name,)
            # Dotted folders start from the top of their account, whatever that is called.
            above = mail_path if role_of_path(mail_path) is not Role.KEPT else ()
            inner = (*(above if on_disk.startswith(".") else mail_path), *shown)
            yield from self.folder(path, (*names, *shown), inner, False)
        elif on_disk.lower().endswith((".mbox", ".imapmbox", ".sbd")):
            is_apple = not on_disk.endswith(".sbd")
            yield from self.folder(path, (*names, name), (*mail_path, name), is_apple)
        elif in_apple:
            if on_disk != "Attachments":
                yield from self.folder(path, names, mail_path, True)
        elif not _NO_MAIL_INSIDE.fullmatch(on_disk):
            has_role = role_of_name(name) is not Role.KEPT
            yield from self.folder(path, (*names, name), mail_path + (name,) * has_role, False)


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
    if "." in stem or name[0].isdigit() or _BOOKKEEPING.fullmatch(name):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(5).startswith((b"From ", b"\x1f\x8b")) or file.tell() == 0
    except OSError:
        return False  # Reading it as a message will report why.
