"""One round over an account: see what is where, learn from it, then move the new spam."""

from collections.abc import Iterator
from typing import NamedTuple

from imapclient.exceptions import IMAPClientError

from spamnb.delivery.imap.account import INBOX, Account, Edition, Folder
from spamnb.delivery.imap.connection import ServerTrouble
from spamnb.delivery.imap.ledger import Copy, Ledger, Stage
from spamnb.delivery.imap.lessons import NOT_JUNK_KEYWORDS, Lessons, bears_our_keyword
from spamnb.filtering import SpamFilter, Verdict
from spamnb.filtering.training import TrainingReport
from spamnb.mail.identity import identify
from spamnb.mail.message import read_message
from spamnb.sources.folders import Role

_DEALT_WITH = {"\\seen", "\\flagged", "\\answered", "\\draft", "\\deleted", *NOT_JUNK_KEYWORDS}


class Surveyed(NamedTuple):
    folders: list[Folder]
    junk: Folder
    unreadable: list[str]


class Learned(NamedTuple):
    report: TrainingReport
    skipped: int  # in dispute, or unreadable
    why_not_ready: str | None


class Judged(NamedTuple):
    uid: int
    subject: str
    verdict: Verdict
    leaves: bool


class Moved(NamedTuple):
    messages: int
    junk: Folder


Event = Surveyed | Learned | Judged | Moved


class Sorter:
    """In a dry run it moves nothing, and must be given a model and a ledger to throw away."""

    def __init__(
        self,
        account: Account,
        ledger: Ledger,
        mail: SpamFilter,
        junk_name: str | None,
        dry_run: bool,
    ) -> None:
        self._account, self._ledger, self._mail = account, ledger, mail
        self._junk_name, self._dry_run = junk_name, dry_run
        self._editions: dict[str, Edition] = {}

    def round(self) -> Iterator[Event]:
        surveyed = self._survey()
        yield surveyed
        learned = self._learn()
        yield learned
        if learned.why_not_ready is None:
            for page in self._ledger.pages(INBOX):
                yield from self._judge(page)
        if not self._dry_run:
            pages = self._ledger.pages(INBOX)
            yield Moved(sum(self._move(page, surveyed.junk.name) for page in pages), surveyed.junk)

    def wait_for_mail(self) -> None:
        self._account.wait_for_mail(since=self._editions[INBOX])

    def _survey(self) -> Surveyed:
        folders, junk = self._account.folders(self._junk_name)
        useful = [folder for folder in folders if folder.role in (Role.KEPT, Role.JUNK)]
        self._ledger.keep_only(useful)
        self._editions, unreadable = {}, []
        for folder in useful:
            edition = self._account.examine(folder.name)
            if edition is None:
                unreadable.append(folder.name)
                continue
            self._editions[folder.name] = edition
            if edition.last_change is None or edition != self._ledger.edition(folder.name):
                self._ledger.mirror(folder, edition, self._account.listings(edition.messages))
        for name in {INBOX, junk.name} - self._editions.keys():
            raise ServerTrouble(f"the server would not open {name}; try again later")
        return Surveyed(folders, junk, unreadable)

    def _learn(self) -> Learned:
        lessons = Lessons(self._account, self._ledger, self._mail)
        breakdowns = []

        def until_cut_off() -> Iterator[tuple[bytes, str]]:
            """Keep what came before a lost connection, or a large account might never finish."""
            try:
                for folder, edition in self._editions.items():
                    yield from lessons.in_folder(folder, edition)
            except (OSError, IMAPClientError) as error:
                breakdowns.append(error)

        report = self._mail.learn_many(until_cut_off(), executor=1)
        self._ledger.commit()
        if breakdowns:
            raise breakdowns[0]
        skipped = lessons.conflicts | {lessons.offered[position] for position in report.skipped}
        return Learned(report, len(skipped), self._mail.status()["reason"])

    def _judge(self, page: list[Copy]) -> Iterator[Judged]:
        waiting = {c.uid: c for c in page if c.stage is Stage.NEW and not c.flags & _DEALT_WITH}
        if not waiting:
            return
        self._account.reopen(INBOX, self._editions[INBOX].validity)
        for uid, raw in self._account.download({c.uid: c.size for c in waiting.values()}):
            copy = waiting[uid]._replace(identity=identify(raw))
            verdict = self._mail.classify(raw)
            # The model, the ledger and the keyword each remember a rescue if the others are lost.
            leaves = verdict.is_spam and not (
                self._is_learned(copy) or self._ledger.was_junked(copy) or bears_our_keyword(copy)
            )
            self._ledger.update(copy._replace(stage=Stage.LEAVING if leaves else Stage.STAYS))
            yield Judged(uid, read_message(raw).subject, verdict, leaves)
        self._ledger.commit()

    def _move(self, page: list[Copy], junk: str) -> int:
        leaving = [copy for copy in page if copy.stage is Stage.LEAVING]
        if not leaving:
            return 0
        self._account.reopen(INBOX, self._editions[INBOX].validity, to_move=True)
        moved = 0
        for copy in leaving:
            # Written first: a kill must not leave a move of ours that looks like the user's.
            self._ledger.note_junked(copy, by_us=True)
            self._ledger.commit()
            has_left = not self._is_learned(copy) and self._account.move(
                copy.uid, junk, is_copied=self._is_copied(copy)
            )
            self._ledger.update(copy._replace(stage=Stage.LEFT if has_left else Stage.STAYS))
            moved += has_left
        self._ledger.commit()
        return moved

    def _is_learned(self, copy: Copy) -> bool:
        return bool(self._mail.store.entries([copy.identity or ""]))

    def _is_copied(self, copy: Copy) -> bool:
        twins = self._ledger.twins_in_junk(copy)
        return any((twin.arrived, twin.size) == (copy.arrived, copy.size) for twin in twins)
