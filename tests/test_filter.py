"""`SpamFilter` as a program uses it."""

import email
import email.policy
import math
import subprocess
import sys

import pytest
from distributed import Client, LocalCluster

from spamnb import ModelError, SourceError, SpamFilter, SpamnbError
from tests.support import SAMPLES, contents_of, letter, sample_mail, tokens_of

MAIL = sample_mail()
LOTTERY = SAMPLES / "spam" / "lottery.eml"


def test_bytes_paths_and_message_objects_are_the_same_mail(model):
    raw = LOTTERY.read_bytes()
    forms = [LOTTERY, bytearray(raw), email.message_from_bytes(raw)]
    forms += [email.message_from_bytes(raw, policy=email.policy.default)]
    with SpamFilter(model) as mail:
        assert [mail.learn(form, "SPAM") for form in forms] == ["known"] * 4
        assert {mail.classify(form) for form in forms} == {mail.classify(raw)}


def test_mistakes_of_the_caller_are_named(blank, tmp_path):
    with pytest.raises(ValueError, match="'spam' or 'ham'"):
        blank.learn("text", "junk")
    with pytest.raises(TypeError, match="expected bytes"):
        blank.classify(42)
    with pytest.raises(TypeError, match="several"):
        blank.learn_many("one text", "ham")
    with pytest.raises(SourceError, match="absent"):
        blank.classify(tmp_path / "absent")
    with pytest.raises(SpamnbError, match="english"):
        SpamFilter(":memory:", stem="klingon").learn("text", "ham")


def test_an_unreadable_message_does_not_stop_a_batch(blank, tmp_path):
    messages = [tmp_path / "absent", LOTTERY]
    report = blank.learn_many(messages, "spam")
    assert (report.new, list(report.skipped)) == (1, [0])
    assert "absent" in blank.classify_many(messages)[0].reason


def test_too_few_examples_give_unsure_and_say_why(blank):
    blank.learn_many(MAIL[16:])
    verdict = blank.classify(LOTTERY)
    assert verdict.label == "unsure"
    assert "20 spam and 4 ham" in verdict.reason
    blank.learn(*MAIL[0])
    assert blank.classify(LOTTERY).reason is None


def test_nothing_known_is_even(model):
    verdict = SpamFilter(model).classify("")
    assert (verdict.label, verdict.probability, verdict.score) == ("unsure", 0.5, 0)


@pytest.mark.parametrize("method", ["multinomial", "bernoulli"])
@pytest.mark.parametrize("message", [LOTTERY, letter("unseen", "free lunch"), "win cash now!"])
def test_clues_add_up_to_the_score(model, method, message):
    with SpamFilter(model, method=method) as mail:
        explanation = mail.explain(message)
        assert explanation.score == mail.classify(message).score != 0
    assert sum(clue.weight for clue in explanation.clues) == pytest.approx(explanation.score)


TEXTS = {
    "spam": ["win cash now", "cash prize", "win win"],
    "ham": ["lunch now", "see you at lunch"],
}


def documented_score(method, query, bags):
    """The formulas of docs/accuracy.md, one token at a time over the whole vocabulary."""
    counts = {
        token: [sum(token in bag for bag in bags[label]) for label in ("spam", "ham")]
        for token in set().union(*bags["spam"], *bags["ham"])
    }
    if method == "multinomial":
        sizes = [sum(map(len, bags[label])) for label in ("spam", "ham")]
    else:
        sizes = [len(bags[label]) for label in ("spam", "ham")]
    k = 1 / sum(sizes)
    weights, absent = [], 0
    for token, (s, h) in counts.items():
        present = math.log((s / sizes[0] + k) / (h / sizes[1] + k))
        missing = (
            math.log((1 - s / sizes[0] + k) / (1 - h / sizes[1] + k))
            if method == "bernoulli"
            else 0
        )
        absent += missing
        weights += [present - missing] * (token in query)
    evidence = sum(map(abs, [*weights, absent])) / 3 + len(query - counts.keys()) + 25
    return 2 * (sum(weights) + absent) / evidence


@pytest.mark.parametrize("method", ["multinomial", "bernoulli"])
def test_scores_follow_the_documented_formulas(blank, method):
    bags = {label: [tokens_of(blank, text) for text in texts] for label, texts in TEXTS.items()}
    with SpamFilter(":memory:", method=method) as mail:
        for label, texts in TEXTS.items():
            mail.learn_many(texts, label)
        expected = documented_score(method, tokens_of(blank, "win a lunch prize"), bags)
        assert mail.classify("win a lunch prize").score == pytest.approx(expected)


def test_headers_say_nothing_when_only_one_class_had_any(blank):
    blank.learn_many(MAIL[20:])
    blank.learn_many([f"see you at {hour}" for hour in range(9)], "ham")
    assert {clue.weight for clue in blank.explain(LOTTERY).clues if clue.field != "body"} == {0}


def test_stemming_is_recorded_in_the_model(tmp_path):
    with SpamFilter(tmp_path / "m.db", stem="english") as mail:
        mail.learn("winning prizes", "spam")
    with SpamFilter(tmp_path / "m.db") as mail:
        assert {"win", "prize"} <= {c.token for c in mail.explain("wins a prize").clues if c.spam}
    with pytest.raises(ModelError, match="english stemming"):
        SpamFilter(tmp_path / "m.db", stem="german").learn("Preise", "spam")


def test_the_starter_cannot_learn_and_never_fills_in_for_a_library_user():
    assert SpamFilter.starter().classify(SAMPLES / "spam" / "mortgage.eml").is_spam
    assert SpamFilter().classify(SAMPLES / "spam" / "mortgage.eml").score == 0
    with pytest.raises(ModelError, match="read-only"):
        SpamFilter.starter().learn(LOTTERY, "spam")


def test_a_dask_cluster_gives_what_one_process_does():
    batch = [(raw + b"copy%d\n" % n, label) for n in range(10) for raw, label in MAIL]
    messages = [raw + b"unseen" for raw, _ in batch]
    cluster = LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client, SpamFilter(":memory:") as spread:
        spread.learn_many(batch, executor=client.get_executor())
        verdicts = spread.classify_many(messages, executor=client.get_executor())
        with SpamFilter(":memory:") as alone:
            alone.learn_many(batch, executor=1)
            assert contents_of(spread) == contents_of(alone)
            assert verdicts == alone.classify_many(messages, executor=1)


def test_a_threaded_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import threading, spamnb\n"
        "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
        "print(spamnb.SpamFilter(':memory:').learn_many(map(str, range(600)), 'ham', 2).new)\n"
    )
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"]) == b"600\n"
