"""Opening a file as bytes or text, unpacked, within the limits."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from annot.errors import AnnotError

MAX_RECORD = 32_000_000
"""Characters in a line of a text file, or in one JSON record."""
MAX_RATIO = 500
"""How many times its own size a file may unpack to, once past `ALWAYS_UNPACKED` bytes."""
ALWAYS_UNPACKED = 64_000_000

_SAMPLE = 1 << 20
_GZIP = b"\x1f\x8b"
# Big5 is also valid GB18030, but its commonest characters lie where strict GBK has none.
_ENCODINGS = ("utf-8", "gbk", "cp950", "big5hkscs", "gb18030")
# No encoding that is told apart here has these bytes inside a character.
_UP_TO_A_CHARACTER = re.compile(rb"(?s)(?:..)*.[\x00-\x2f]")


def suffix_of(path: Path) -> str:
    """The ending that names the file's format: in lower case, and before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_unpacked(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MAX_RATIO * packed):
        raise AnnotError(
            f"{path} unpacks to more than {MAX_RATIO} times its size, which is past the limit. "
            "If it is sound, unpack it or save it as CSV first."
        )


class _Unpacked(io.RawIOBase):
    def __init__(self, path: Path, packed: IO[bytes]) -> None:
        self.path, self.packed, self.stream = path, packed, gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self.stream.readinto(buffer)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise AnnotError(f"{self.path} is a damaged gzip file: {error}.") from None
        check_unpacked(self.path, self.packed.tell(), self.stream.tell())
        return size


@contextmanager
def open_bytes(path: Path) -> Iterator["io.BufferedReader[Any]"]:
    """The file's bytes, unpacked if it is gzipped. `peek` shows the first megabyte."""
    with io.BufferedReader(io.FileIO(path), _SAMPLE) as stream:
        packed = stream.peek().startswith(_GZIP)
        yield io.BufferedReader(_Unpacked(path, stream), _SAMPLE) if packed else stream


def text_blocks(path: Path, stream: io.BufferedReader, encoding: str | None) -> Iterator[str]:
    """The stream's text, a megabyte at a time, with every line end as a line feed."""
    encoding = encoding or _encoding_of(stream.peek())
    try:
        "".encode(encoding)
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
        yield decoder.decode(stream.read(_SAMPLE)).removeprefix("\ufeff")
        while block := stream.read(_SAMPLE):
            yield decoder.decode(block)
        yield decoder.decode(b"", final=True)
    except LookupError:
        raise AnnotError(f"There is no encoding {encoding!r}. Try gb18030 or big5.") from None
    except UnicodeError:
        raise AnnotError(
            f"{path} is not {encoding} text throughout. Save it as UTF-8, or name its encoding "
            "with --encoding."
        ) from None


def line_blocks(path: Path, blocks: Iterator[str]) -> Iterator[str]:
    """The same text in blocks that end with a line feed."""
    rest = ""
    for block in blocks:
        whole, feed, rest = (rest + block).rpartition("\n")
        if len(rest) > MAX_RECORD:
            raise AnnotError(f"{path} has a line past the limit of {MAX_RECORD:,} characters.")
        if feed:
            yield whole + feed
    if rest:
        yield rest + "\n"


def _encoding_of(sample: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    if not sample:
        return "utf-8"
    if len(sample) >= _SAMPLE and (whole := _UP_TO_A_CHARACTER.match(sample)):
        sample = whole[0]
    found = UnicodeDammit(sample, user_encodings=_ENCODINGS).original_encoding or ""
    if found == "gbk":
        return "gb18030"  # An emoji may come later in the file.
    return found if found.startswith(("utf-", *_ENCODINGS)) else "utf-8"
