"""Which message this is, whatever route it took and however it was stored.

Stored models hold these digests: changing how they are made needs a migration.
"""

import hashlib

from spamnb.mail.annotations import untagged
from spamnb.mail.charsets import decode_text
from spamnb.mail.framing import unframe
from spamnb.mail.limits import Budget
from spamnb.mail.mime import open_mail

# Only the author's headers count: every relay, filter and store adds some of its own.
_AUTHORS_HEADERS = ("from", "to", "cc", "date", "message-id")
_IDENTITY_DIGITS = 32


def identify(content: bytes | str) -> str:
    if isinstance(content, str):
        return _digest(b"text", content.encode(errors="replace"))
    budget = Budget()
    raw, has_headers = unframe(content, budget)
    if not has_headers:
        return identify(decode_text(raw))
    message = open_mail(raw, budget)
    values = [untagged(message.header("subject")), *map(message.header, _AUTHORS_HEADERS)]
    # Folding a header moves its white space.
    heading = "\0".join(values).encode("latin-1").translate(None, b" \t\r")
    return _digest(b"mail" + heading, message.raw_body())


def _digest(heading: bytes, body: bytes) -> str:
    if b">From " in body:
        *quoted, last = body.split(b"From ")
        body = b"From ".join([*(piece.rstrip(b">") for piece in quoted), last])
    digest = hashlib.sha256(heading + b"\0")
    digest.update(body.replace(b"\r", b"").strip())
    return digest.hexdigest()[:_IDENTITY_DIGITS]
