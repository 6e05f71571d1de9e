"""Bytes to text, for mail whose charset label is missing, unknown or wrong."""

import codecs
import re

import webencodings

BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

# Mail uses these, and browsers, whose labels webencodings knows, refuse them.
_MAIL_ONLY = re.compile(
    r"utf-7|iso-2022-(?:kr|jp-[123])|hz-gb-2312|(?:cp|ibm)(?:437|85[0257]|9(?:32|36|49|50))"
)
# Bytes in these can pass for UTF-8, so their label is believed first.
_SEVEN_BIT = ("utf-16", "utf-7", "iso2022", "hz")
_WESTERN = "cp1252"
_CANDIDATES = [
    _WESTERN, "cp1251", "koi8_r", "gb18030", "big5", "cp932", "euc_jp", "cp949",
    "cp1253", "cp1255", "cp1256", "cp874",
]  # fmt: skip
_SAMPLE_BYTES = 400
_HIGH_BYTES = bytes(range(128, 256))
# Latin scripts have an accent here and there; other scripts come in runs.
_NON_LATIN_RUN = re.compile(rb"[\x80-\xff]{4,}+")


def decode_text(data: bytes, label: str | None = None) -> str:
    """The text that `data` most plausibly spells. It never raises."""
    if data.startswith(BYTE_ORDER_MARKS):
        return webencodings.decode(data, "utf-8")[0]
    codec = _codec(label)
    if codec.startswith("utf-16") and b"\0" not in data:  # No space or line end: not UTF-16.
        codec = _WESTERN
    if codec.startswith(_SEVEN_BIT):
        return data.decode(codec, "replace")
    if b"\x1b$B" in data:
        return data.decode("iso2022_jp_ext", "replace")
    if data.isascii():
        return data.decode("ascii")

    high_bytes = len(data) - len(data.translate(None, _HIGH_BYTES))
    # Nothing else is valid UTF-8 by accident. Western labels are what mailers write by default.
    for candidate in ["utf-8"] if codec == _WESTERN else ["utf-8", codec]:
        text = data.decode(candidate, "replace")
        if text.count("\ufffd") * 10 <= high_bytes:
            return text
    return data.decode(_guess(data, high_bytes), "replace")


def _codec(label: str | None) -> str:
    if not label or not label.isascii():
        return _WESTERN
    if _MAIL_ONLY.fullmatch(label.lower()):
        return codecs.lookup(label.lower().replace("ibm", "cp")).name
    encoding = webencodings.lookup(label) or webencodings.lookup(label.replace("_", "-"))
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return _WESTERN
    return "gb18030" if encoding.name == "gbk" else encoding.codec_info.name


def _guess(data: bytes, high_bytes: int) -> str:
    runs = [run for run in _NON_LATIN_RUN.findall(data) if len(set(run)) > 2]
    if sum(map(len, runs)) * 4 < high_bytes:
        return _WESTERN

    import charset_normalizer  # Slow to import, and most mail never needs it.

    # Whole lines, so that no character is cut in two.
    longest_run = data.find(max(runs, key=len))
    start = data.rfind(b"\n", 0, longest_run) + 1
    end = data.find(b"\n", longest_run + _SAMPLE_BYTES)
    sample = data[start:end] if end > 0 else data[start:]
    best = charset_normalizer.from_bytes(sample, cp_isolation=_CANDIDATES).best()
    return best.encoding if best else _WESTERN
