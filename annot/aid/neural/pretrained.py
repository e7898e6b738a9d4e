"""Networks that start from a published model, and read with its tokenizer."""

import re
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from annot import progress
from annot.aid.neural.network import Encoded, Network
from annot.aid.protocol import Array, Examples
from annot.aid.tokens import Place, clip
from annot.aid.transformer import MAX_TOKENS, pretrained
from annot.settings.aid import FIRST_ENCODER, AidSettings

_HAN = re.compile(r"[\u3400-\u9fff]")
_QUOTES = str.maketrans("“”‘’…—", "\"\"''.-")
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class PretrainedNetwork(Network):
    chinese: ClassVar[str] = FIRST_ENCODER
    english: ClassVar[str] = "google-bert/bert-base-uncased"

    def __init__(self, tokenizer: Any) -> None:
        super().__init__()
        self.tokenizer = tokenizer
        # Chinese BERT has no capitals and no curly quotes. Each stand-in is one character long.
        knows_capitals = tokenizer.unk_token not in tokenizer.tokenize("A")
        self._stand_ins = {} if knows_capitals else _QUOTES | _LOWER

    @classmethod
    def published(cls, examples: Examples, settings: AidSettings) -> tuple[Any, Any]:
        """The tokenizer and model of `aid.encoder` if that was set, or else of the language."""
        name = settings.encoder
        if name == FIRST_ENCODER:
            name = cls.chinese if _is_chinese(examples) else cls.english
            progress.note(f"Starting from {name}.")
        return pretrained(name, dtype="float32")

    @classmethod
    def relevant(cls, examples: Examples) -> Array:
        """An English model cannot read the Chinese seed set."""
        if _is_chinese(examples):
            return super().relevant(examples)
        return np.flatnonzero(examples.own | ~_has_han(examples))

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        return [(clip(ids, MAX_TOKENS),) for ids in self._tokenise(texts)["input_ids"]]

    def read_places(self, text: str) -> list[Place]:
        """Where each of the tokens that `encode` gives is. Special tokens have no length."""
        found = self._tokenise([text], return_offsets_mapping=True)["offset_mapping"][0]
        return clip(found, MAX_TOKENS)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.tokenizer.save_pretrained(folder)

    def _tokenise(self, texts: Sequence[str], **options: bool) -> Any:
        plain = [
            text.translate(self._stand_ins).encode(errors="replace").decode() for text in texts
        ]
        return self.tokenizer(plain, split_special_tokens=True, verbose=False, **options)


def _has_han(examples: Examples) -> Array:
    return np.array([bool(_HAN.search(text)) for text in examples.batch.texts])


def _is_chinese(examples: Examples) -> bool:
    """Judged by the team's own labels; with none yet, the seed set is all there is."""
    return bool(4 * _has_han(examples)[examples.own].sum() >= examples.own.sum())
