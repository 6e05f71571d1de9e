"""What a mail store has noted about a message: unread, deleted, or filed under Gmail labels."""

import csv
import os
import re
from typing import NamedTuple

from spamnb.mail.framing import split_emlx, unframe
from spamnb.mail.headers import decode_header, split_headers
from spamnb.mail.limits import HEADER_BLOCK_BYTES, Budget
from spamnb.sources.folders import Role, combined_role, role_of_path

_MAILDIR_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)$")
_APPLE_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})<")
_APPLE_READ, _APPLE_DELETED, _APPLE_DRAFT = 0x1, 0x2, 0x40
_MOZILLA_READ, _MOZILLA_EXPUNGED, _MOZILLA_IMAP_DELETED = 0x1, 0x8, 0x200000
_TAKEOUT_SEPARATOR = re.compile(rb"From \d+@xxx ")
_HEX = re.compile(r"[0-9a-fA-F]{1,8}")
_GMAIL_UNREAD = frozenset(
    "unread,ungelesen,non lus,non lu,no leídos,no leído,da leggere,non letti,não lidas,não lida,"  # noqa: SIM905
    "ongelezen,olästa,nieprzeczytane,непрочитанные,未読,未读,읽지않음".split(",")
)


class Marks(NamedTuple):
    unread: bool = False
    deleted: bool = False
    role: Role | None = None  # where the message, and not its folder, says where it is filed
    from_gmail: bool = False


def maildir_marks(path: str, content: bytes) -> Marks:
    if flags := _MAILDIR_FLAGS.search(path):
        return Marks("S" not in flags[1], "T" in flags[1], Role.DRAFTS if "D" in flags[1] else None)
    # Thunderbird keeps Maildirs too, but with its marks inside the messages.
    return Marks(True) if os.path.basename(os.path.dirname(path)) == "new" else marks_in(content)


def marks_in(content: bytes) -> Marks:
    if apple := _APPLE_FLAGS.search(split_emlx(content)[1]):
        flags = int(apple[1])
        role = Role.DRAFTS if flags & _APPLE_DRAFT else None
        return Marks(not flags & _APPLE_READ, bool(flags & _APPLE_DELETED), role)

    raw, has_headers = unframe(content[:HEADER_BLOCK_BYTES], Budget())
    headers = dict(reversed(split_headers(raw, 0, len(raw), Budget())[0])) if has_headers else {}
    if "x-imap" in headers and "FOLDER INTERNAL DATA" in headers.get("subject", ""):
        return Marks(deleted=True)
    # Thunderbird's marks outrank labels that mail brought along, unless this is Takeout's own file.
    if "x-mozilla-status" in headers and not _TAKEOUT_SEPARATOR.match(content):
        flags, more = _hex(headers["x-mozilla-status"]), _hex(headers.get("x-mozilla-status2", ""))
        deleted = flags & _MOZILLA_EXPUNGED or more & _MOZILLA_IMAP_DELETED
        return Marks(not flags & _MOZILLA_READ, bool(deleted))
    if "x-gmail-labels" in headers or _TAKEOUT_SEPARATOR.match(content):
        return _gmail_marks(decode_header(headers.get("x-gmail-labels", ""), "utf-8"))
    is_marked = "status" in headers or "x-uid" in headers
    status, more_status = headers.get("status", ""), headers.get("x-status", "")
    return Marks(is_marked and "R" not in status, "D" in more_status)


def _gmail_marks(header: str) -> Marks:
    line = " ".join(header.split())
    labels = [label.strip() for label in next(csv.reader([line], skipinitialspace=True), [])]
    role = combined_role(role_of_path(label.split("/")) for label in labels)
    return Marks(any(label.lower() in _GMAIL_UNREAD for label in labels), False, role, True)


def _hex(value: str) -> int:
    digits = _HEX.match(value)
    return int(digits[0], 16) if digits else 0
