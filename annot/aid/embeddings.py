"""Embeddings of texts, from a cache that all of a user's workspaces share.

An entry is a file named by the hash of its text. It holds a vector and its checksum, so a damaged
or half-written one is simply made again.
"""

import hashlib
import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from annot.aid.protocol import Array

_LAYOUT = 1
"""Changes whenever the same encoder would give a text another vector."""
_PER_FOLDER = 500
"""With 256 folders, an encoder's cache stays near 2 GB."""
_MAX_CHARACTERS = 1000
# Chinese BERT knows neither these marks nor capital letters.
_KNOWN_MARKS = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "…": "...", "—": "-"})


def embed(
    texts: Sequence[str],
    encoder: str,
    precision: str,
    advance: Callable[[int], None] = lambda _: None,
) -> Array:
    """A half-precision row for each of one or more texts. Only new ones wake the encoder."""
    folder = _root() / _encoder_key(encoder, precision)
    prepared = [_prepare(text) for text in texts]
    paths = {text: folder / _entry(text) for text in prepared}
    found = {text: kept for text, path in paths.items() if (kept := _read(path)) is not None}
    missing = [text for text in paths if text not in found]
    advance(len(texts) - len(missing))
    if missing:
        from annot.aid import transformer

        for rows, vectors in transformer.load(encoder, precision).encode(missing):
            for row, vector in zip(rows, vectors, strict=True):
                found[missing[row]] = vector
                _write(paths[missing[row]], vector)
            advance(len(rows))
        for shard in {paths[text].parent for text in missing}:
            _trim(shard)
    return np.stack([found[text] for text in prepared])


def forget(texts: Iterable[str]) -> None:
    """Delete these texts' embeddings, under every encoder."""
    folders = list(_root().glob("*"))
    for text in texts:
        for folder in folders:
            (folder / _entry(_prepare(text))).unlink(missing_ok=True)


def _root() -> Path:
    return Path(os.environ.get("ANNOT_EMBEDDINGS") or user_cache_path("annot") / "embeddings")


def _encoder_key(encoder: str, precision: str) -> str:
    # A folder's weights can be replaced under the same name.
    files = [(p.name, p.stat().st_mtime_ns) for p in sorted(Path(encoder).glob("*.*"))]
    identity = repr((encoder, files, precision, _LAYOUT))
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def _prepare(text: str) -> str:
    if len(text) > _MAX_CHARACTERS:
        text = text[: _MAX_CHARACTERS // 2] + text[-_MAX_CHARACTERS // 2 :]
    return text.strip().lower().translate(_KNOWN_MARKS).encode(errors="replace").decode()


def _entry(prepared: str) -> str:
    name = hashlib.sha256(prepared.encode()).hexdigest()
    return f"{name[:2]}/{name[2:32]}"


def _read(path: Path) -> Array | None:
    try:
        with path.open("rb", buffering=0) as file:
            saved = memoryview(file.read())
    except OSError:
        return None
    whole = len(saved) > 4 and saved[:4] == _checksum(saved[4:])
    return np.frombuffer(saved, np.float16, offset=4) if whole else None


def _write(path: Path, vector: Array) -> None:
    with suppress(OSError):  # A full or read-only disk costs time, never the result.
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(_checksum(vector.tobytes()) + vector.tobytes())


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _trim(shard: Path) -> None:
    with suppress(OSError):  # Another process may be trimming too.
        entries = list(shard.iterdir())
        if len(entries) > _PER_FOLDER:
            for path in sorted(entries, key=lambda path: path.stat().st_mtime)[:-_PER_FOLDER]:
                path.unlink()
