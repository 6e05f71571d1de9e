"""Which label each message of a source gets, if any."""

import re
from collections.abc import Callable

from spamnb.errors import SourceError
from spamnb.mail.framing import unframe
from spamnb.mail.limits import HEADER_BLOCK_BYTES, Budget
from spamnb.sources.files import Found
from spamnb.sources.folders import Role, combined_role, label_in_account, role_of_name
from spamnb.sources.mailboxes import Mailbox, mailbox_name
from spamnb.sources.marks import Marks

_HAM_FOLDER = re.compile(r"(?:easy.|hard.)?ham(?:.?\d+)?|(?:not|non|no).?spam|good|legit", re.I)

# Gives a message's label, or the reason why it is left out.
Rule = Callable[[Mailbox, Found], str]


def given_label(path: str, mailboxes: list[Mailbox], label: str) -> Rule:
    """For `--spam` and `--ham`. Ham includes unread mail, but never a junk folder."""
    roles = {mailbox.role for mailbox in mailboxes if mailbox.files}
    if label == "spam" and {Role.JUNK, Role.KEPT} <= roles and _folder_label(path) != "spam":
        raise SourceError(
            f"{path} has a junk folder and other mail; give it without --spam, or name the folder"
        )
    wanted = (Role.KEPT, Role.JUNK, Role.UNCLEAR) if label == "spam" else (Role.KEPT,)

    def rule(mailbox: Mailbox, message: Found) -> str:
        marks = mailbox.marks(message)
        role = combined_role([mailbox.role, marks.role or Role.KEPT])
        return label if role in wanted and not marks.deleted else _left_out(role, marks)

    return rule


def own_labels(path: str, mailboxes: list[Mailbox]) -> Rule:
    """For a tree sorted into spam and ham, one folder of such a tree, or a mail account."""
    has_inbox = any(
        (box.is_maildir and not box.names) or "inbox" in map(str.lower, box.names[-1:])
        for box in mailboxes
    )
    inner_labels = {_folder_label(name) for box in mailboxes for name in box.names}
    if "ham" in inner_labels and not has_inbox:
        return _in_sorted_tree
    if "spam" not in inner_labels and (label := _folder_label(path)):
        return given_label(path, mailboxes, label)
    if "spam" in inner_labels and not has_inbox and not any(box.in_store for box in mailboxes):
        return _in_sorted_tree

    has_junk_folder = any(box.role is Role.JUNK for box in mailboxes)

    def in_account(mailbox: Mailbox, message: Found) -> str:
        assert isinstance(message.content, bytes)
        if not unframe(message.content[:HEADER_BLOCK_BYTES], Budget())[1] and has_junk_folder:
            return "not mail"
        marks = mailbox.marks(message, even_if_loose=True)
        if not has_junk_folder and marks.role is None:
            raise SourceError(
                f"{path} has no junk folder, no spam and ham folders and no index;"
                " give it with --spam or --ham"
            )
        role = combined_role([mailbox.role, marks.role or Role.KEPT])
        label = label_in_account(role, unread=marks.unread, deleted=marks.deleted)
        return label or _left_out(role, marks)

    return in_account


def _in_sorted_tree(mailbox: Mailbox, message: Found) -> str:
    """In a tree that a person sorted into spam and ham, nothing else has a label."""
    if mailbox.marks(message).deleted:
        return "deleted"
    return next(filter(None, map(_folder_label, reversed(mailbox.names))), "unlabelled")


def _folder_label(path: str) -> str | None:
    name = mailbox_name(path)
    if role_of_name(name) is Role.JUNK:
        return "spam"
    return "ham" if _HAM_FOLDER.fullmatch(name) else None


def _left_out(role: Role, marks: Marks) -> str:
    return "deleted" if marks.deleted else "unread" if role is Role.KEPT else role.value
