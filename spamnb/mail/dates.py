"""When a message arrived."""

from spamnb.mail.message import Message


def arrival_time(message: Message) -> float | None:
    """Seconds since 1970. The last relay's date comes first, as a sender can fake `Date`."""
    from email.utils import mktime_tz, parsedate_tz  # Slow to import, and judging needs no dates.

    first_values = dict(reversed(message.headers))
    for name in ("received", "date"):
        try:
            if date := parsedate_tz(first_values.get(name, "").rpartition(";")[2][:100]):
                return float(mktime_tz(date))
        except (ValueError, OverflowError, IndexError):
            continue
    return None
