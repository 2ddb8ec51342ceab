"""Numbers as people write them: either decimal mark, thousands separators, currency signs, accountants' brackets."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from survpipe.base.arrays import Bools, Floats
from survpipe.base.errors import Refusal
from survpipe.ingest.parsing.cells import Column, flags, is_number_type
from survpipe.ingest.parsing.dates import DAY_ZERO
from survpipe.ingest.parsing.locales import is_currency, number_signs
from survpipe.ingest.problems import counted

NUMERIC_SHARE = 0.9
_OTHER = {".": ",", ",": "."}
_AMOUNT = r"[.,]?\d(?:[\d.,' ]*\d)?(?:[.,]-+)?|[-+()]"
_LONGEST_UNIT = 5


def _grammar(mark: str) -> str:
    group, point = f"[{_OTHER[mark]} ']", f"[{mark}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"  # groups of two are India's
    return rf"^[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?$"


_GRAMMAR = {mark: _grammar(mark) for mark in _OTHER}


def is_plain_number(cell: str, mark: str) -> bool:
    return re.fullmatch(rf" *-?\d*[{mark}]?\d+(?:[eE][-+]?\d+)? *", cell, re.ASCII) is not None


@dataclass(frozen=True)
class Notation:
    """What is known of a file's decimal mark. It settles the columns that cannot tell, such as one of 1.234."""

    declared: str | None = None  # `data.decimal`
    seen: str | None = None  # the only mark that the file's first rows prove
    usual: str | None = None  # the custom for this kind of file
    has_currencies: bool = False  # another column says which currency each amount is in
    day_zero: date = DAY_ZERO  # of dates that are written as serial numbers

    @classmethod
    def seen_in(cls, cells: Iterable[str], declared: str | None, usual: str | None) -> Self:
        bare = _bare(pa.array([cell for cell in set(cells) if re.search(r"[.,]\d", cell)], pa.string()))
        fits = _fits(bare)
        proven = [mark for mark, other in _OTHER.items() if (_holding(bare, fits, mark) & ~fits[other]).any()]
        return cls(declared, proven[0] if len(proven) == 1 else None, usual)

    @property
    def likely(self) -> str | None:
        return self.declared or self.seen or self.usual


def read_numbers(column: Column, notation: Notation) -> Floats:
    """A column that has to be numeric, with NaN where it is missing."""
    values = numbers_if_numeric(column, notation, required=True)
    assert values is not None
    return values


def numbers_if_numeric(column: Column, notation: Notation, *, required: bool = False) -> Floats | None:
    """None for a column of levels: one in which no more than 90% of the filled cells are numbers."""
    values = _plain(column, notation)
    return _written(column, notation, required) if values is None else values


def _plain(column: Column, notation: Notation) -> Floats | None:
    """The quick way, for cells that are numbers already or need no cleaning."""
    with suppress(pa.ArrowInvalid):
        if is_number_type(column.cells.type):
            values = column.cells.cast(pa.float64(), safe=False).to_numpy()
        elif notation.likely == ".":
            column.text[:1000].cast(pa.float64())  # a cast that fails is slow, so most should fail early
            values = column.text.cast(pa.float64()).to_numpy()
        else:
            return None
        if codes := [float(word) for word in column.missing if is_plain_number(word, ".")]:
            values = np.where(np.isin(values, codes), np.nan, values)
        if not np.isinf(values).any():
            return values
    return None


def _written(column: Column, notation: Notation, required: bool) -> Floats | None:
    filled = ~column.is_null_word(column.distinct)
    bare = _bare(column.distinct)
    fits = {mark: fit & filled for mark, fit in _fits(bare).items()}
    if not required and column.counts[fits["."] | fits[","]].sum() <= NUMERIC_SHARE * column.counts[filled].sum():
        return None
    mark = notation.declared or _decimal_mark(column, bare, fits, notation)
    digits = pc.replace_substring_regex(pc.if_else(fits[mark], bare, None), f"[{_OTHER[mark]} ']", "")
    values = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    strangers = filled & ~np.isfinite(values)
    if strangers.any():
        remedy = (
            f"They do not fit the decimal mark '{mark}'. Write all numbers one way, and check data.decimal."
            if fits[_OTHER[mark]][strangers].all()
            else "Correct or empty those cells, or list the text in data.missing."
        )
        if not required:
            remedy += " If the values are levels, such as plans, list the column in model.categorical."
        rows = counted(column.counts[strangers].sum(), "row")
        raise Refusal(
            f"column '{column.name}' should hold numbers, but has text in {rows}: "
            f"{column.examples(strangers)}. {remedy}"
        )
    if not notation.has_currencies:
        _check_one_unit(column, filled & (values != 0))
    return column.spread(values, np.nan)


def _in_plain_signs(text: pa.Array) -> pa.Array:
    """Other scripts' digits, separators and minus signs as ASCII."""
    if not pc.any(pc.and_not(pc.match_substring_regex(text, r"\p{Nd}"), pc.string_is_ascii(text))).as_py():
        return text
    text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), r"\p{Cf}", "")
    signs = {"–": "-", "’": "'"} | number_signs()
    digits = pc.extract_regex(text, r"(?P<digit>[^\P{Nd}0-9])").field("digit").unique().to_pylist()
    for zero in {ord(digit) - unicodedata.digit(digit) for digit in digits if digit}:
        signs |= {chr(zero + value): str(value) for value in range(10)}
    for sign, plain in signs.items():
        text = pc.replace_substring(text, sign, plain)
    return text


def _beside_amount(text: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(text, _AMOUNT, ""))


def units_in(text: pa.Array) -> list[str]:
    """The currencies, and the per cent sign, that stand beside numbers."""
    words = _beside_amount(text.filter(pc.match_substring_regex(text, r"^\D*\d[\d.,' ]*\D*$")))
    short = words.filter(pc.less_equal(pc.utf8_length(words), _LONGEST_UNIT)).unique().to_pylist()
    return [word for word in short if word == "%" or (word and is_currency(word))]


def _bare(text: pa.Array) -> pa.Array:
    """Without the currency, and with any minus as a leading hyphen."""
    text = _in_plain_signs(text)
    if not pc.any(pc.match_substring_regex(text, r"[^-\d.,]|-$")).as_py():
        return text
    unit = "|".join([*map(re.escape, sorted(units_in(text), key=len, reverse=True)), r"\p{Sc}"])
    text = pc.replace_substring_regex(text, r"^\p{Sc} *-$|^- *\p{Sc}$", "0")  # a spreadsheet's accounting format
    text = pc.replace_substring_regex(text, r"(\d)[.,]-+( |$)", r"\1\2")  # a round price, as in 12,-
    text = pc.replace_substring_regex(text, rf"^([-+(]?) *(?:{unit}) *", r"\1")
    text = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, rf" *(?:{unit}) *([-)]?)$", r"\1"))
    return pc.replace_substring_regex(text, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")


def _fits(bare: pa.Array) -> dict[str, Bools]:
    return {mark: flags(pc.match_substring_regex(bare, grammar)) for mark, grammar in _GRAMMAR.items()}


def _holding(bare: pa.Array, fits: dict[str, Bools], mark: str) -> Bools:
    """The cells that could have this decimal mark in them."""
    return fits[mark] & flags(pc.match_substring(bare, mark))


def _decimal_mark(column: Column, bare: pa.Array, fits: dict[str, Bools], notation: Notation) -> str:
    votes = {mark: column.counts[fits[mark] & ~fits[other]].sum() for mark, other in _OTHER.items()}
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    holding = {mark: _holding(bare, fits, mark) for mark in _OTHER}
    unclear = holding["."] | holding[","]
    if not unclear.any():
        return "."
    if not (holding["."].any() and holding[","].any()):
        written = "." if holding["."].any() else ","
        # A format that keeps the zero in 1,230 would not write 950 without decimals, so that mark groups thousands.
        if (fits["."] & ~unclear).any() and (unclear & flags(pc.ends_with(bare, "0"))).any():
            return _OTHER[written]
        if notation.seen or notation.usual == written:
            return notation.seen or written
        if flags(pc.match_substring_regex(column.distinct, r"\p{Sc}"))[unclear].all():
            return _OTHER[written]  # prices do not have three decimals
    raise Refusal(
        f"column '{column.name}' has numbers that read two ways, as decimals or as thousands: "
        f'{column.examples(unclear)}. Set data.decimal to "." or ",".'
    )


def _check_one_unit(column: Column, among: Bools) -> None:
    text = _in_plain_signs(column.distinct)
    units = units_in(text.filter(among))
    if len({unit.rstrip(".") for unit in units}) > 1:
        raise Refusal(
            f"column '{column.name}' mixes {' and '.join(units)}. Convert its amounts to one currency or unit."
        )
    if units == ["%"] and (bare := among & ~flags(pc.match_substring(text, "%"))).any():
        raise Refusal(
            f"column '{column.name}' mixes percentages, such as {column.examples(among & ~bare, most=1)}, with plain "
            f"numbers, such as {column.examples(bare, most=1)}. Write them all one way."
        )
