"""Bytes to text, for mail whose charset label is missing, unknown or wrong."""

import codecs
import re

import webencodings

BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

# Mail uses these, and browsers, whose labels webencodings knows, refuse them.
_MAIL_ONLY = re.compile(
    r"utf-7|iso-2022-(?:kr|jp-[123])|hz-gb-2312|(?:cp|ibm)(?:437|85[0257]|9(?:32|36|49|50))"
)
_SEVEN_BIT = ("utf-7", "iso2022", "hz")
_MISSPELLING = re.compile(r"(?<=latin)-|(?<=cp)-|^3d")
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
    if codec.startswith("utf-16") and b"\0" in data:
        return data.decode(codec, "replace")
    if data.isascii():
        if b"\x1b$B" in data:
            return data.decode("iso2022_jp_ext", "replace")
        return data.decode(codec if codec.startswith(_SEVEN_BIT) else "ascii", "replace")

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
    label = label.lower().strip("'\" ")
    if _MAIL_ONLY.fullmatch(label):
        return codecs.lookup(label.replace("ibm", "cp")).name
    respelled = _MISSPELLING.sub("", label.replace("_", "-")).replace("win-", "windows-")
    encoding = webencodings.lookup(label) or webencodings.lookup(respelled)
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
