"""A text file as it was saved: perhaps gzipped, in any Unicode form or Windows code page."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from survpipe.errors import Refusal
from survpipe.ingest import limits

CHUNK = 1 << 20
_SAMPLE = 1 << 16
# Western European leads the code pages, since a few accents cannot tell them apart.
_ENCODINGS = [
    *("utf_8", "utf_16", "utf_32", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp932", "gb18030", "cp949", "cp950", "utf_16_le", "utf_16_be"),
]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_NOT_TEXT = "is a binary file, or text in an unknown encoding. Use CSV, Excel or Parquet, or set data.encoding."


class TextFile:
    def __init__(self, path: Path, gzipped: bool, encoding: str | None) -> None:
        self.path, self.gzipped = path, gzipped
        self.has_quotes, sample = self._survey()
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise Refusal(f"data.encoding '{encoding}' is unknown. Try utf-8, utf-16 or cp1252.") from None
        self.encoding = codecs.lookup(encoding or _encoding_of(sample)).name
        with self.opened() as file:
            start = file.read(CHUNK)
        if len(_CONTROL.findall(start[:_SAMPLE].replace("\0" * 4, "\0"))) > len(start[:_SAMPLE]) / 20:
            raise Refusal(_NOT_TEXT)
        if not start.strip():
            raise Refusal("is empty. Export it again.")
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

    def _survey(self) -> tuple[bool, bytes]:
        """Enforces the size limit. Returns whether there are quotes, and the lines that can tell the encoding."""
        size, packed, has_quotes, sample = 0, self.path.stat().st_size, False, b""
        try:
            with self._bytes() as file:
                while chunk := file.read(CHUNK) + file.readline(CHUNK):
                    if size == 0 and chunk[:200].count(0) > len(chunk[:200]) / 5:
                        sample = chunk[:_SAMPLE]  # two or four bytes a character, which must not be split into lines
                    elif len(sample) < _SAMPLE and 0 not in sample[:200] and not chunk.isascii():
                        sample += b"".join([line for line in chunk.splitlines(True) if not line.isascii()][:500])
                    size += len(chunk)
                    has_quotes = has_quotes or b'"' in chunk
                    limits.check_size(size, packed)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise Refusal("is a gzip file that was cut off or damaged. Export it again.") from None
        return has_quotes, sample


def _encoding_of(sample: bytes) -> str:
    if 0 not in sample[:2] and sample.decode("utf-8", "ignore").encode() == sample:
        return "utf-8"
    from charset_normalizer import from_bytes

    ranked = [
        (match.chaos, _ENCODINGS.index(name))
        for match in from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0)
        for name in match.could_be_from_charset
    ]
    if not ranked:
        raise Refusal(_NOT_TEXT)
    return _ENCODINGS[min(ranked)[1]]
