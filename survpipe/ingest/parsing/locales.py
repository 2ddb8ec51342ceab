"""How the world's official languages write dates and money, from Babel's locale data."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from babel import Locale, localedata
from babel.core import get_global
from babel.numbers import get_territory_currencies

_WORD = re.compile(r"\d+|[^\d\s.,/:()'’_-]+")
# Spreadsheets and price lists use these, and the locale data does not list them.
_MORE_MONTHS = {"de": {"mrz": 3}}
_MORE_FILLERS = {"st", "nd", "rd", "th", "er", "of", "um"}
_MORE_CURRENCIES = {"원", "元", "円", "руб", "р", "грн", "TL", "Rs", "RMB", "Fr", "đ", "บาท"}  # noqa: RUF001


@dataclass(frozen=True)
class DateWords:
    months: dict[str, int]
    fillers: frozenset[str]  # weekdays, times of day, and words such as the "de" of "1 de mayo"

    def known(self, words: Collection[str]) -> int:
        return sum(word in self.months or word in self.fillers for word in words)


def parts_of(text: str) -> list[str]:
    """The numbers and words of a date, without letter case or accents."""
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return _WORD.findall(text.casefold().replace("\u0131", "i"))


def date_words(words: Collection[str]) -> DateWords:
    """Of the language that knows most of these words. A name that such languages disagree on is left unknown."""
    english = _date_words("en")
    if english.known(words) == len(words):
        return english
    known = {language: _date_words(language).known(words) for language in _languages()}
    most = max(known.values())
    best = [_date_words(language) for language in known if known[language] == most]
    meanings = {word: {it.months[word] for it in best if word in it.months} for word in words}
    months = {word: months.pop() for word, months in meanings.items() if len(months) == 1}
    return DateWords(english.months | months, english.fillers.union(*(it.fillers for it in best)))


def is_currency_code(text: str) -> bool:
    return text in _currency_codes()


def is_currency(text: str) -> bool:
    """A sign, a code, or a country's own abbreviation."""
    if len(text) <= 3 and unicodedata.category(text[-1]) == "Sc":
        return True
    # The abbreviations take long to load, and none is a plain word such as "plan" or "Tier".
    is_word = len(text) > 3 and text.isascii() and text.isalpha() and not text.isupper()
    return not is_word and (is_currency_code(text) or text.rstrip(".") in _abbreviations())


@cache
def number_signs() -> dict[str, str]:
    """The plain form of each separator and minus sign that is not ASCII."""
    plain = {"decimal": ".", "group": "'", "minusSign": "-"}
    return {
        char: plain[role]
        for language in _languages()
        for symbols in Locale.parse(language).number_symbols.values()
        for role in plain
        for char in unicodedata.normalize("NFKC", symbols.get(role, ""))
        if not char.isascii() and char.isprintable()
    }


@cache
def _languages() -> dict[str, list[str]]:
    """Each language, with the countries where it is official."""
    countries: dict[str, list[str]] = {}
    for country, spoken in get_global("territory_languages").items():
        for language, use in spoken.items():
            if use["official_status"] in ("official", "de_facto_official") and localedata.exists(language):
                countries.setdefault(language, []).append(country)
    return countries


@cache
def _date_words(language: str) -> DateWords:
    locale = Locale.parse(language)
    contexts, widths = ("format", "stand-alone"), ("wide", "abbreviated")
    texts = [
        name
        for names in (locale.days, locale.day_periods)
        for context in contexts
        for width in widths
        for name in names[context][width].values()
    ]
    texts += [re.sub(r"'([^']*)'|[A-Za-z]", r" \1 ", form.pattern) for form in locale.date_formats.values()]
    starts: dict[str, set[int]] = {}
    for month, name in (it for context in contexts for width in widths for it in locale.months[context][width].items()):
        if any(map(str.isdecimal, parts := parts_of(name))):  # as in 3월, where the number is the month
            texts.append(name)
            continue
        word = max(parts, key=len)
        for length in range(min(3, len(word)), len(word) + 1):
            starts.setdefault(word[:length], set()).add(month)
    months = {start: found.pop() for start, found in starts.items() if len(found) == 1}
    fillers = {word for text in texts for word in parts_of(text) if not word.isdecimal()}
    return DateWords(months | _MORE_MONTHS.get(language, {}), frozenset(fillers | _MORE_FILLERS))


@cache
def _currency_codes() -> frozenset[str]:
    """Those in use, or withdrawn recently enough to be in an export."""
    periods = (period for periods in get_global("territory_currencies").values() for period in periods)
    return frozenset(code for code, _, end, is_tender in periods if is_tender and (end is None or end[0] >= 2010))


@cache
def _abbreviations() -> frozenset[str]:
    signs = {
        unicodedata.normalize("NFKC", Locale.parse(language).currency_symbols.get(code, code)).rstrip(".")
        for language, countries in _languages().items()
        for country in countries
        for code in get_territory_currencies(country)
    }
    # The L of Moldova or the K of Myanmar would turn tiers such as L2 and 10K into amounts.
    return frozenset(sign for sign in signs if len(sign) > 1 or not sign.isascii()) | _MORE_CURRENCIES
