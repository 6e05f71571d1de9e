"""The spamd protocol's requests and replies, as bytes."""

import re
import zlib
from collections.abc import Iterable
from enum import IntEnum
from typing import IO, NamedTuple

_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})")
_LENGTH = re.compile(r"[0-9]{1,18}")
_JUDGING_VERBS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS")
_LINE_BYTES = 8192
_HEADERS = 50


class Status(IntEnum):
    """From sysexits.h."""

    DATAERR = 65
    UNAVAILABLE = 69
    SOFTWARE = 70
    TEMPFAIL = 75
    PROTOCOL = 76


class Refusal(Exception):
    """Its reason is sent and logged, so it never quotes the request."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.reply = f"SPAMD/1.0 {status:d} {reason}\r\n".encode()


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]  # by lower-case name
    message: bytes


def read_request(stream: IO[bytes], max_bytes: int) -> Request:
    opening = _REQUEST_LINE.fullmatch(_read_line(stream))
    if opening is None or opening[1] not in (*_JUDGING_VERBS, "TELL", "PING", "SKIP"):
        raise Refusal(Status.PROTOCOL, "Bad header line: not a spamd request")
    verb, version = opening[1], (int(opening[2]), int(opening[3]))
    if verb in ("PING", "SKIP"):
        return Request(verb, version, {}, b"")
    headers = _read_headers(stream)
    message = _read_message(stream, headers.get("content-length"), max_bytes)
    if "compress" in headers:
        message = _inflate(message, max_bytes)
    if len(message) > max_bytes:
        raise _too_large(max_bytes)
    return Request(verb, version, headers, message)


def reply(headers: Iterable[str], body: bytes = b"") -> bytes:
    return "\r\n".join(["SPAMD/1.1 0 EX_OK", *headers, "", ""]).encode() + body


def _read_line(stream: IO[bytes]) -> str:
    line = stream.readline(_LINE_BYTES)
    if not line.endswith(b"\n"):
        raise Refusal(Status.PROTOCOL, "Bad header line: unfinished or too long")
    return line.decode("latin-1").strip()


def _read_headers(stream: IO[bytes]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for _ in range(_HEADERS + 1):
        if not (line := _read_line(stream)):
            return headers
        name, colon, value = line.partition(":")
        if not colon:
            raise Refusal(Status.PROTOCOL, "Bad header line: no colon")
        headers[name.lower()] = value.strip()
    raise Refusal(Status.PROTOCOL, "Bad header line: too many headers")


def _read_message(stream: IO[bytes], length: str | None, max_bytes: int) -> bytes:
    if length is None:  # The client marks the end by closing its half.
        return stream.read(max_bytes + 1)
    if not _LENGTH.fullmatch(length):
        raise Refusal(Status.PROTOCOL, "Bad header line: Content-length is not a number")
    if int(length) > max_bytes:
        raise _too_large(max_bytes)
    message = stream.read(int(length))
    if len(message) < int(length):
        raise Refusal(Status.PROTOCOL, "Bad header line: message shorter than Content-length")
    return message


def _inflate(compressed: bytes, max_bytes: int) -> bytes:
    inflater = zlib.decompressobj()
    try:
        message = inflater.decompress(compressed, max_bytes + 1)
    except zlib.error:
        raise Refusal(Status.DATAERR, "Message is not zlib data") from None
    if len(message) <= max_bytes and not inflater.eof:
        raise Refusal(Status.DATAERR, "Compressed message is cut short")
    return message


def _too_large(max_bytes: int) -> Refusal:
    return Refusal(Status.DATAERR, f"Message is over {max_bytes} bytes; raise --max-size")
