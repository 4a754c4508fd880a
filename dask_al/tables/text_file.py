"""A text file, plain or compressed, and the blocks of whole lines in which workers read it."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow as pa

from dask_al.core.errors import InputError
from dask_al.storage.user_files import File

BLOCK_BYTES = 2**22
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".lz4": "lz4", ".zst": "zstd"}
LINE_END = re.compile(rb"\r\n?|\n")
# In these encodings, a byte that looks like a line end, a quote or a separator is one.
_SPLITTABLE = ("utf-8", "ascii", "iso8859", "cp125")
_LONGEST_LINE_BYTES = 2**27


class TextBlock(NamedTuple):
    """Some bytes of a file, from the start of the line with the number `line`."""

    start: int
    stop: int | None  # None for a whole file that can only be streamed
    line: int


WHOLE = TextBlock(0, None, 1)


class NoLineEnd(Exception):
    """A line is too long to find its end."""


def suffix_of(file: File) -> str:
    """The suffix that names a file's format, which is `.csv` for `rows.csv.gz`."""
    path = PurePosixPath(file.name.lower())
    return path.with_suffix("").suffix if path.suffix in COMPRESSIONS else path.suffix


class TextFile:
    def __init__(self, file: File, encoding: str | None) -> None:
        self.file = file
        self._compression = COMPRESSIONS.get(file.suffix)
        with self.stream(WHOLE) as stream:
            start = stream.read(4)
        # json's detector goes by the byte-order mark and never guesses a code page.
        self.encoding = codecs.lookup(encoding or json.detect_encoding(start)).name
        # Most codecs leave the byte-order mark in the text.
        self._has_bom = start.decode(self.encoding, "replace").startswith("\ufeff")

    @property
    def is_splittable(self) -> bool:
        return not self._compression and self.encoding.startswith(_SPLITTABLE)

    def stream(self, block: TextBlock) -> pa.NativeFile:
        if block.stop is None:
            return pa.input_stream(self.file.for_arrow(), self._compression, BLOCK_BYTES)
        if block.stop - block.start > 4 * BLOCK_BYTES:  # as after a quote that is never closed
            whole = pa.input_stream(self.file.for_arrow(), None)
            return whole.get_stream(block.start, block.stop - block.start)
        return pa.BufferReader(self.file.read(block.start, block.stop))

    def open(
        self, block: TextBlock, newline: str | None, errors: str = "replace"
    ) -> io.TextIOWrapper:
        text = io.TextIOWrapper(self.stream(block), self.encoding, errors, newline)
        if self._has_bom and block.start == 0:
            text.read(1)
        return text

    def offsets(self, start: int, most_bytes: int) -> list[range]:
        """For each task, the offsets after which its blocks start. Each range ends at the next."""
        step = max(most_bytes // BLOCK_BYTES, 1) * BLOCK_BYTES
        firsts = range(start, self.file.size, step)
        return [range(at, min(at + step, self.file.size), BLOCK_BYTES) for at in firsts]

    def spans(self, offsets: range, start: int) -> Iterator[tuple[int, int]]:
        """The bytes of the blocks for these offsets. A line starts at the offset `start`."""
        edges = (at if at == start else self.next_line(at) for at in [*offsets, offsets.stop])
        return ((first, stop) for first, stop in pairwise(edges) if first < stop)

    def next_line(self, offset: int) -> int:
        """The offset that follows the next line end, or else the size of the file."""
        for length in (2**12, 2**17, 2**22, _LONGEST_LINE_BYTES):
            data = self.file.read(offset, offset + length)
            if (found := LINE_END.search(data)) and found.end() < len(data):
                return offset + found.end()
            if offset + len(data) >= self.file.size:
                return self.file.size
        raise NoLineEnd

    def wrong_encoding(self) -> InputError:
        return InputError(
            f"{self.file} is not {self.encoding} text. Save it as UTF-8, or name its encoding, "
            "such as --encoding cp1252 for Excel on Windows."
        )


def grouped(blocks: list[TextBlock], most_bytes: int) -> list[list[TextBlock]]:
    """The blocks of each partition."""
    count = max(most_bytes // BLOCK_BYTES, 1)
    return [blocks[at : at + count] for at in range(0, len(blocks), count)]
