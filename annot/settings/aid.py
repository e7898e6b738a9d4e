"""The `[aid]` section."""

from typing import Literal

from pydantic import Field

from annot.files import Document

FIRST_ENCODER = "google-bert/bert-base-chinese"
SECOND_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class AidSettings(Document):
    kind: str = Field(
        "encoder",
        description="The kind of aid model that each round trains. `linear` needs no download.",
    )
    encoder: str = Field(
        FIRST_ENCODER,
        min_length=1,
        description="A BERT or RoBERTa model: its name on Hugging Face, or a folder.",
    )
    second_encoder: str = Field(
        "auto",
        description="Another such model, for a second view of each text, or `none`. `auto` is a "
        "multilingual MiniLM beside the default encoder, and none beside any other.",
        min_length=1,
    )
    precision: Literal["auto", "fp32", "bf16", "int8"] = Field(
        "auto", description="The encoder's arithmetic. `auto` takes the fastest on this machine."
    )
    max_labels: int = Field(
        5000,
        ge=100,
        description="The most labels that are encoded. Any others train the n-gram part alone.",
    )
    restore: bool = Field(
        False,
        description="Also score each comment with its disguised words spelled out. `annot augment "
        "--method disguise` turns this on.",
    )

    @property
    def encoders(self) -> list[str]:
        usual = SECOND_ENCODER if self.encoder == FIRST_ENCODER else "none"
        second = usual if self.second_encoder == "auto" else self.second_encoder
        return [self.encoder] if second == "none" else [self.encoder, second]
