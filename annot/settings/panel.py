"""The `[panel]` section, with a `[panel.llms.NAME]` table per LLM."""

import re
from typing import Self

from pydantic import Field, JsonValue, field_validator, model_validator

from annot.files import Document
from annot.settings.addresses import plain_address

# "aid" is the aid model's name as a voter.
_NAME = re.compile(r"(?!aid$)\w[\w.-]{0,39}")
_SET_BY_ANNOT = {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}


class LlmSettings(Document):
    base_url: str = Field(description="The OpenAI-compatible address, up to /chat/completions.")
    model: str = Field(min_length=1, description="The provider's name for the model.")
    key_env: str = Field(
        "",
        description="The environment variable with the key. Empty means the typed key, or none.",
    )
    price_in: float | None = Field(
        None, ge=0, allow_inf_nan=False, description="The price of a million input tokens."
    )
    price_out: float | None = Field(
        None, ge=0, allow_inf_nan=False, description="The price of a million output tokens."
    )
    concurrency: int = Field(8, ge=1, le=512, description="The most requests at a time.")
    per_minute: float | None = Field(None, gt=0, description="The most requests in a minute.")
    timeout: float = Field(60, gt=0, description="Seconds to wait for a reply.")
    max_tokens: int = Field(1024, ge=1, description="The longest reply, thinking included.")
    guide: bool = Field(
        True, description="False sends the labels' names without the guide, for a short context."
    )
    options: dict[str, JsonValue] = Field(
        default_factory=dict, description="More fields for each request, such as `temperature`."
    )

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        return plain_address(url, "https://host/v1").removesuffix("/chat/completions")

    @field_validator("key_env")
    @classmethod
    def _no_key(cls, name: str) -> str:
        if not re.fullmatch("([A-Z_][A-Z0-9_]*)?", name):
            raise ValueError("must be the name of a variable, such as MY_KEY, not the key itself")
        return name

    @model_validator(mode="after")
    def _hang_together(self) -> Self:
        if (self.price_in is None) != (self.price_out is None):
            raise ValueError("give both price_in and price_out, or neither")
        if taken := _SET_BY_ANNOT.intersection(self.options):
            raise ValueError(f"options cannot set {', '.join(sorted(taken))}")
        return self

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        """Zero where the prices are not known."""
        return (input_tokens * (self.price_in or 0) + output_tokens * (self.price_out or 0)) / 1e6


class PanelSettings(Document):
    cap: float | None = Field(
        None,
        ge=0,
        allow_inf_nan=False,
        description="The most that a round may spend on LLMs, in the currency of the prices.",
    )
    examples: int = Field(4, ge=0, le=20, description="Similar labelled examples in each prompt.")
    tolerance: float = Field(
        0.02,
        ge=0,
        le=1,
        description="Stop asking once more votes are less likely than this to change an item's "
        "route. 0 asks every LLM about every item.",
    )
    llms: dict[str, LlmSettings] = Field(
        default_factory=dict, description="The LLMs, by name. `annot llm add` writes them."
    )

    @model_validator(mode="after")
    def _hang_together(self) -> Self:
        for name, llm in self.llms.items():
            if not _NAME.fullmatch(name):
                raise ValueError(
                    "an LLM's name is up to 40 letters, digits, dots and hyphens, and is not 'aid'"
                )
            if self.cap is not None and llm.price_in is None:
                raise ValueError(
                    f"a cap needs price_in and price_out for {name}; give 0 if it is free"
                )
        return self
