"""A release's folder."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
from pydantic import ValidationError

from annot.errors import AnnotError
from annot.gold.columns import arrow_schema
from annot.gold.manifest import Manifest

ROWS, MANIFEST, SCHEME = "rows.jsonl", "release.json", "scheme.toml"
UNFINISHED = ".unfinished"
_BLOCK = 4 << 20


@dataclass(frozen=True)
class Release:
    name: str
    folder: Path
    sha256: str

    @cached_property
    def manifest(self) -> Manifest:
        try:
            return Manifest.model_validate_json((self.folder / MANIFEST).read_bytes())
        except (ValidationError, FileNotFoundError):
            raise AnnotError(
                f"{self.folder} is no release that this annot can read. Upgrade annot."
            ) from None

    @cached_property
    def schema(self) -> pa.Schema:
        return arrow_schema(self.manifest.codes)

    def tables(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """The rows by id, a few megabytes at a time."""
        schema = pa.schema(map(self.schema.field, columns or self.schema.names))
        parsing = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore")
        with (self.folder / ROWS).open("rb") as file:
            for block in blocks(file):
                reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
                table = pyarrow.json.read_json(pa.BufferReader(block), reading, parsing)
                yield _with_zero_shares(table) if "soft" in schema.names else table


def blocks(file: IO[bytes]) -> Iterator[bytes]:
    """The rest of a file, a few megabytes of whole lines at a time."""
    while block := file.read(_BLOCK) + file.readline():
        yield block


@contextmanager
def building(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` in one step, or not at all."""
    scratch = path.with_name(f".{path.name}{UNFINISHED}")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        yield scratch
        scratch.rename(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _with_zero_shares(table: pa.Table) -> pa.Table:
    """The file leaves out the codes that nobody chose."""
    soft = table["soft"].combine_chunks()
    shares = [pc.fill_null(share, 0.0) for share in soft.flatten()]
    filled = pa.StructArray.from_arrays(shares, fields=list(soft.type), mask=soft.is_null())
    return table.set_column(table.schema.get_field_index("soft"), "soft", filled)
