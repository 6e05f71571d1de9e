"""What filters, mail stores and clients write on a message after it arrives.

These marks reveal the folder that a message was filed in, and on new mail they are absent or
forged. They are no part of its identity and no evidence.
"""

import re
from functools import lru_cache

_ANNOTATION = re.compile(
    r"""
      .*(?:spam|junk|virus|phish|bogo|scanner|scanned|bayes).*
    | (?:x-)?status | content-length | lines
    | x-(?:
          keywords | label | uid | imap | mozilla- | gmail-labels | gm-thrid | gm-labels
        | account-key | evolution | kmail | folder | sieve | offlineimap | tuid | mutt
        | apple-(?:mail-remote|content-length) | getmail | fetchmail | envelope-folder
        | ms-exchange-organization | forefront | microsoft | message-delivery | message-info
        | crm114 | osbf | dspam | amavis | rspam | sa- | assp | barracuda | proofpoint
        | ironport | pmx | perlmx | mimecast | sophos | vade | brightmail | cloudmark | cmae
        | yahoofilteredbulk | text-classification | popfile | pyzor | razor | dcc | quarantine
      ).*
    """,
    re.VERBOSE,
)
_SUBJECT_TAG = re.compile(
    r"^(?:[\[{(*]++ ?(?:possible |probable |suspected )?(?:spam|junk|unsure)"
    r"(?:-[a-z]++)?[?:\d. ]*+(?:\([\d.]*+\))?[\]})*]++:?\s*+|spam:\s*+)++",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def is_annotation(header_name: str) -> bool:
    return _ANNOTATION.fullmatch(header_name) is not None


def untagged(subject: str) -> str:
    """The subject without a filter's `[SPAM]` or `*****SPAM*****`."""
    return _SUBJECT_TAG.sub("", subject)
