"""Ages as people write them, and their units."""

import re
import unicodedata
from pathlib import Path

from eigenage.errors import EigenageError, UnusableScanError

MAX_AGE = 120
UNITS_A_YEAR = {"years": 1, "months": 12, "weeks": 365.25 / 7, "days": 365.25}
PLURALS = {unit: unit for unit in UNITS_A_YEAR} | {
    **dict.fromkeys(("yrs", "ys"), "years"),
    **dict.fromkeys(("mo", "mos", "mons", "mths"), "months"),
    "wks": "weeks",
}
UNIT_HINTS = {
    # The NIMH Data Archive defines interview_age in months.
    "months": r"mo?n?th|age.?(in.?)?mo[sn]?(?![a-z])|\(m\)|interview.age",
    "weeks": r"week|wk",
    "days": r"days|^\W*(age[\W_]*(in.?)?)?day\W*$",
}
DICOM_UNITS = {unit[0]: unit for unit in UNITS_A_YEAR}
NUMBER = r"\+?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?"


def unit_in(text: str) -> str | None:
    """The unit that a description names, as in `Age in months`."""
    words = re.findall("[a-z]+", text.lower())
    return next((PLURALS[word] for word in words if word in PLURALS), None)


def unit_named(word: str) -> str | None:
    """In the singular too."""
    return unit_in(f"{word} {word}s")


def check_is_in_years(heading: str, table: Path) -> None:
    """Refuse an age column whose header, or description, hints at another unit."""
    hinted = (unit for unit, hint in UNIT_HINTS.items() if re.search(hint, heading.lower()))
    if (unit := unit_in(heading) or next(hinted, "years")) != "years":
        raise EigenageError(
            f"{table} gives ages in {unit}, it seems. Confirm that with `age_unit: {unit}` under "
            f"inputs in the config, or with --age-unit {unit}. If they are years, say so there."
        )


def parse_age(text: str, unit: str = "years") -> float:
    """In years. A unit in the text, as in `45 years` or DICOM's 045Y, comes before `unit`."""
    if not text:
        raise UnusableScanError("no age")
    plain = unicodedata.normalize("NFKC", text).lower()  # full-width digits
    written = re.fullmatch(rf"({NUMBER})\s*([a-z]*)\.?(?:[ ./]?(?:old|o\.?))?", plain)
    own_unit = written and (_unit_after(*written.groups()) if written[2] else unit)
    if not (written and own_unit):
        raise _not_an_age(text)
    if (age := float(written[1].replace(",", ".")) / UNITS_A_YEAR[own_unit]) > MAX_AGE:
        raise _not_an_age(text)
    if not age:
        raise UnusableScanError("no age: 0 is taken for a missing value")
    return age


def _unit_after(number: str, word: str) -> str | None:
    """45M may well be a man of 45, but DICOM always writes three digits."""
    if word in ("y", "yo") or (word in DICOM_UNITS and re.fullmatch(r"\d{3}", number)):
        return DICOM_UNITS[word[0]]
    return unit_named(word)


def _not_an_age(text: str) -> UnusableScanError:
    return UnusableScanError(f"not an age: {text!r} is no number of years from 0 to {MAX_AGE}")
