"""A text file as it was saved: perhaps gzipped, in any Unicode form or Windows code page."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from typing import TextIO

import chardet
import numpy as np

from survpipe.base.errors import Refusal
from survpipe.ingest import limits

CHUNK = 1 << 20
_SAMPLE = 1 << 16
# What spreadsheets and databases save text in.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_MARKUP = re.compile(r'\s*(?:<(?:\?xml|!doctype|html|head|table)\b|\[?\s*\{\s*")', re.IGNORECASE)
_NOT_TEXT = "is a binary file, or text in an unknown encoding. Use CSV, Excel or Parquet, or set data.encoding."


@dataclass
class Survey:
    """What one quick pass over the bytes can tell."""

    size: int = 0
    feeds: int = 0
    returns: int = 0
    quotes: int = 0
    spaced_quote: bool = False  # as in: a, "b"
    is_wide: bool = False  # two or four bytes a character
    final_breaks: int = 0
    text: bytes = b""  # from the first line that is not ASCII, which every encoding reads alike

    def add(self, chunk: bytes) -> None:
        if self.size == 0 and (chunk[:2] in (codecs.BOM_LE, codecs.BOM_BE) or chunk[:20].count(0) > 5):
            self.is_wide, self.text = True, chunk
        elif not self.text and not chunk.isascii():
            lines = list(dropwhile(bytes.isascii, chunk.splitlines(True)))
            self.text = b"".join(lines)
        codes = np.frombuffer(chunk, np.uint8)
        self.size += len(chunk)
        self.feeds += int(np.count_nonzero(codes == ord("\n")))
        self.returns += int(np.count_nonzero(codes == ord("\r"))) if b"\r" in chunk else 0
        tail = chunk[-100:][len(chunk[-100:].rstrip(b"\r\n")) :]
        self.final_breaks = max(tail.count(b"\n"), tail.count(b"\r"))
        if b'"' in chunk:
            is_quote = codes == ord('"')
            self.quotes += int(np.count_nonzero(is_quote))
            before_space = codes[:-2][is_quote[2:] & (codes[1:-1] == ord(" "))].tobytes()
            self.spaced_quote |= bool(before_space) and not before_space.isalnum()

    def is_one_row_a_line(self, lines: int) -> bool:
        """Whether a parser that saw so many lines cannot have been misled by a quote."""
        counted = max(self.feeds, self.returns) - self.final_breaks + 1
        return not self.quotes or (lines == counted and not (self.quotes % 2 or self.spaced_quote or self.is_wide))


class TextFile:
    def __init__(self, path: Path, gzipped: bool, encoding: str | None) -> None:
        self.path, self.gzipped = path, gzipped
        self.survey = self._survey()
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise Refusal(f"data.encoding '{encoding}' is unknown. Try utf-8, utf-16 or cp1252.") from None
        self.encoding = codecs.lookup(encoding or _encoding_of(self.survey.text)).name
        with self.opened() as file:
            start = file.read(CHUNK)
        if len(_CONTROL.findall(start[:_SAMPLE].replace("\0" * 4, "\0"))) > len(start[:_SAMPLE]) / 20:
            raise Refusal(_NOT_TEXT)
        if not start.strip():
            raise Refusal("is empty. Export it again.")
        if _MARKUP.match(start):
            raise Refusal("holds HTML, XML or JSON, not a table. Export it, or save it, as CSV or .xlsx.")
        if len(start) == CHUNK and "\n" not in start and "\r" not in start:
            raise Refusal("has no line break in its first million characters, so it is not a table.")

    @contextmanager
    def opened(self) -> Iterator[TextIO]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        try:
            with io.TextIOWrapper(self._bytes(), encoding, newline="") as file:
                yield file
        except UnicodeError:
            raise Refusal(f"is not {self.encoding} text throughout. Set data.encoding, or save it as UTF-8.") from None

    def _bytes(self) -> gzip.GzipFile | io.BufferedReader:
        return gzip.GzipFile(self.path) if self.gzipped else self.path.open("rb")

    def _survey(self) -> Survey:
        """Also enforces the size limit, before anything is kept in memory."""
        survey, packed = Survey(), self.path.stat().st_size
        try:
            with self._bytes() as file:
                while chunk := file.read(CHUNK) + file.readline(CHUNK):
                    survey.add(chunk)
                    limits.check_size(survey.size, packed)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise Refusal("is a gzip file that was cut off or damaged. Export it again.") from None
        return survey


def _encoding_of(text: bytes) -> str:
    if encoding := chardet.detect(text, include_encodings=_ENCODINGS, compat_names=False)["encoding"]:
        return encoding
    raise Refusal(_NOT_TEXT)
