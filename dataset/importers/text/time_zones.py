"""The time zone that a file states in a title or above its numbers."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from ....schemas import ImportOptions, InputError

REGION = re.compile(r"[A-Z][A-Za-z]+(?:/[A-Z][\w+-]+)+")
_OFFSET = re.compile(
    r"(?<![a-z])(?:utc|gmt)(?![a-z])(?! *[-+−])|(?:utc|gmt|(?<![\w:-])) *([-+−])(0?\d|1[0-4])(?::?([0-5]\d))?(?![\d.])",
    re.IGNORECASE,
)
# These do not say which rules apply: CST is in Chicago and in China, and EST may or may not include its summer time.
_INFORMAL = re.compile(
    r"(?<![a-z])(?:(?:a[ecwk]|nz|[ecmpahn])[sd]t|[cew]es?t|(?:[bijk]|sa)st|mes?z|msk|wib|(?:hk|sg|br|[ecmp])t"
    r"|eastern|central|mountain|pacific)(?![a-z])|(?:[a-z]+ )+(?:standard|daylight|summer) time|北京时间",
    re.IGNORECASE,
)


def zone_of(statement: str, options: ImportOptions, path: Path) -> tzinfo | None:
    """Return the zone in a text such as `Time (America/New_York)` or `Date, GMT-05:00`, else that of the options."""
    for name in REGION.findall(statement):
        with suppress(KeyError, ValueError, OSError):  # Date/Time is no zone.
            return ZoneInfo(name)
    informal, offset = _INFORMAL.search(statement), _OFFSET.search(statement)
    if offset and not informal:
        sign = 1 if offset[1] == "+" else -1
        return timezone(sign * timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0)))
    if informal and not options.timezone:
        raise unclear_zone(informal[0], path)
    return ZoneInfo(options.timezone) if options.timezone else None


def unclear_zone(name: str, path: Path) -> InputError:
    return InputError(
        f"{path} gives its times in '{name:.40}', which does not fix their offset from UTC; "
        "pass --timezone with the place, such as America/New_York or Europe/Berlin."
    )


def named_offsets_s(zone: tzinfo, year: int) -> dict[str, float]:
    """Return the offsets of a zone's winter and summer time, by their abbreviations in lower case."""
    moments = (datetime(year, month, 15, tzinfo=zone) for month in (1, 7))
    return {(moment.tzname() or "").lower(): (moment.utcoffset() or timedelta()).total_seconds() for moment in moments}
