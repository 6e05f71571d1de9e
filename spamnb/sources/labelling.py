"""Which label each message of a source gets, if any."""

from collections.abc import Callable

from spamnb.errors import SourceError
from spamnb.mail.framing import unframe
from spamnb.mail.limits import HEADER_BLOCK_BYTES, Budget
from spamnb.sources.files import Found
from spamnb.sources.folders import Role, combined_role, label_in_account, names_ham, role_of_name
from spamnb.sources.mailboxes import Mailbox, mailbox_name
from spamnb.sources.marks import Marks

# Gives a message's label, or the reason why it is left out.
Rule = Callable[[Mailbox, Found], str]


def given_label(path: str, mailboxes: list[Mailbox], label: str) -> Rule:
    """For `--spam` and `--ham`. Ham includes unread mail, but never a junk folder."""
    wanted = (Role.KEPT, Role.JUNK, Role.UNCLEAR) if label == "spam" else (Role.KEPT,)
    may_be_a_slip = label == "spam" and _folder_label(path) != "spam"
    whole_account = SourceError(
        f"{path} is a whole account; give it without --spam, or name its junk folder"
    )
    has_kept_mail = any(box.role is Role.KEPT and box.files for box in mailboxes)
    has_usual_folders = any(
        box.role not in (Role.KEPT, Role.UNCLEAR) or _is_inbox(box)
        for box in mailboxes
        if box.names
    )
    if may_be_a_slip and has_kept_mail and has_usual_folders:
        raise whole_account
    gmail_roles: set[Role | None] = set()

    def rule(mailbox: Mailbox, message: Found) -> str:
        marks = mailbox.marks(message)
        gmail_roles.add(marks.role)
        if may_be_a_slip and Role.KEPT in gmail_roles and gmail_roles & {Role.JUNK, Role.SENT}:
            raise whole_account
        role = combined_role([mailbox.role, marks.role or Role.KEPT])
        return label if role in wanted and not marks.deleted else _left_out(role, marks)

    return rule


def own_labels(path: str, mailboxes: list[Mailbox]) -> Rule:
    """For a tree sorted into spam and ham, one folder of such a tree, or a mail account."""
    labels = {_sorted_label(box) for box in mailboxes}
    has_inbox = any(_is_inbox(box) and not _sorted_label(box) for box in mailboxes)
    is_plain = not any(box.in_store for box in mailboxes)
    if not has_inbox and ("ham" in labels or ("spam" in labels and is_plain)):
        return _in_sorted_tree
    if "spam" not in labels and (label := _folder_label(path)):
        return given_label(path, mailboxes, label)
    if any(box.role is Role.JUNK for box in mailboxes):
        return _in_account
    return _in_takeout(path)


def _in_sorted_tree(mailbox: Mailbox, message: Found) -> str:
    """In a tree that a person sorted into spam and ham, nothing else has a label."""
    return "deleted" if mailbox.marks(message).deleted else _sorted_label(mailbox) or "unlabelled"


def _in_account(mailbox: Mailbox, message: Found) -> str:
    assert isinstance(message.content, bytes)
    if not unframe(message.content[:HEADER_BLOCK_BYTES], Budget())[1]:
        return "not mail"
    marks = mailbox.marks(message, even_if_loose=True)
    # Gmail's label on mail in a real folder may be stale or forged, so it cannot make it spam.
    marked = Role.UNCLEAR if marks.role is Role.JUNK else marks.role or Role.KEPT
    return _by_role(combined_role([mailbox.role, marked]), marks)


def _in_takeout(path: str) -> Rule:
    """With no junk folder, only Gmail's labels can tell spam from ham."""
    has_shown_labels = False

    def rule(mailbox: Mailbox, message: Found) -> str:
        nonlocal has_shown_labels
        marks = mailbox.marks(message, even_if_loose=True)
        has_shown_labels |= marks.from_gmail
        if not has_shown_labels:
            raise SourceError(
                f"{path} has no junk folder, no spam and ham folders and no index;"
                " give it with --spam or --ham"
            )
        return _by_role(combined_role([mailbox.role, marks.role or Role.UNCLEAR]), marks)

    return rule


def _by_role(role: Role, marks: Marks) -> str:
    label = label_in_account(role, unread=marks.unread, deleted=marks.deleted)
    return label or _left_out(role, marks)


def _left_out(role: Role, marks: Marks) -> str:
    return "deleted" if marks.deleted else "unread" if role is Role.KEPT else role.value


def _is_inbox(mailbox: Mailbox) -> bool:
    return mailbox.names[-1].lower() == "inbox" if mailbox.names else mailbox.is_maildir


def _sorted_label(mailbox: Mailbox) -> str | None:
    return next(filter(None, map(_folder_label, mailbox.names)), None)


def _folder_label(path: str) -> str | None:
    name = mailbox_name(path)
    return "spam" if role_of_name(name) is Role.JUNK else "ham" if names_ham(name) else None
