"""How names and labels are matched."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=8192)
def folded(text: str) -> str:
    """The form in which two spellings of one column name or level are equal: no letter case and no spacing."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
