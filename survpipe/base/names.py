"""How names and labels are matched."""

import re
import unicodedata
from functools import lru_cache

YES, NO = ("1", "true", "yes"), ("0", "false", "no")
NULL_WORDS = ("na", "n/a", "null", "nan")  # missing among numbers, dates and event flags; levels anywhere else


@lru_cache(maxsize=8192)
def folded(text: str) -> str:
    """The form in which two spellings of one column name or level are equal: no letter case and no spacing."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def event_key(text: str) -> str:
    """1.0 is 1, as spreadsheets and data frames write it."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", folded(text))


def words_of(name: str) -> str:
    """Both "YearsAtCompany" and "years_at_company" give "years at company"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
