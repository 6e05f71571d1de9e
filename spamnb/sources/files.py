"""The messages in one file: a single message, a text or an mbox, compressed or not."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from spamnb.mail.framing import is_binary
from spamnb.mail.limits import MESSAGE_BYTES
from spamnb.sources.mbox import is_mbox, split_mbox

_BLOCK_BYTES = 2**16
_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {
    b"!BDN": "is an Outlook .pst or .ost file; convert it to mbox with readpst, or let"
    " Thunderbird import it",
    b"\xd0\xcf\x11\xe0": "is an Outlook .msg or other Office file; save the message as .eml,"
    " or convert it with msgconvert",
    b"PK\x03\x04": "is a zip archive; unpack it first, or export Outlook .olm mail as .eml or mbox",
    b"\xfd7zXZ": "is an xz archive; unpack it first",
    b"BZh9": "is a bzip2 archive; unpack it first",
}


class Found(NamedTuple):
    source: str
    content: bytes | str
    label: str | None = None
    in_mbox: bool = False  # one of several messages in a file


class Skipped(NamedTuple):
    source: str
    reason: str


def read_file(path: str, one_message: bool = False) -> Iterator[Found | Skipped]:
    try:
        with open(path, "rb") as stream:
            yield from read_stream(stream, path, one_message)
    except OSError as error:
        yield Skipped(path, f"cannot be read: {error.strerror or error}")


def read_stream(
    stream: io.BufferedReader, source: str, one_message: bool = False
) -> Iterator[Found | Skipped]:
    """An mbox's messages are named `source:1`, `source:2`..., unless there is only one."""
    try:
        blocks = _blocks(stream)
        opening = next(blocks, b"")
        blocks = chain([opening], blocks)
        if one_message or not is_mbox(opening):
            yield _single(source, blocks)
            return
        messages = split_mbox(blocks)
        first, second = next(messages), next(messages, None)
        if second is None:
            yield Found(source, first)
            return
        for number, message in enumerate(chain([first, second], messages), 1):
            yield Found(f"{source}:{number}", message, in_mbox=True)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        yield Skipped(source, f"is damaged, and was read only in part: {error}")


def _single(source: str, blocks: Iterator[bytes]) -> Found | Skipped:
    kept, size = [], 0
    for block in blocks:
        kept.append(block)
        size += len(block)
        if size > MESSAGE_BYTES:
            break
    content = b"".join(kept)
    if not content or content.isspace():
        return Skipped(source, "is empty")
    if content.startswith((b"ustar\0", b"ustar  \0"), 257):
        return Skipped(source, "is a tar archive; unpack it first")
    if not is_binary(content):
        return Found(source, content)
    advice = (text for magic, text in _OTHER_FORMATS.items() if content.startswith(magic))
    return Skipped(source, next(advice, "is a binary file, not mail or text"))


def _blocks(file: io.BufferedReader) -> Iterator[bytes]:
    """The file's content, in a form in which an mbox's separators can be found."""
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
    opening = stream.read(_BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
    # Unlike read, read1 hands over all that precedes the damage in a compressed file.
    blocks = chain([opening], iter(lambda: stream.read1(_BLOCK_BYTES), b""))
    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return map(str.encode, codecs.iterdecode(blocks, "utf-16", "replace"))
    if opening.startswith(b"From ") and b"\n" not in opening[:1000] and b"\r" in opening[:1000]:
        return (block.replace(b"\r", b"\n") for block in blocks)
    return blocks
