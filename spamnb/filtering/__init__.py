"""The spam filter: learn, forget, classify, explain."""

from spamnb.filtering.spam_filter import SpamFilter
from spamnb.filtering.verdicts import Clue, Cutoffs, Explanation, Verdict

__all__ = ["Clue", "Cutoffs", "Explanation", "SpamFilter", "Verdict"]
