"""The `[review]` section: the tool that annotators work in."""

from ipaddress import IPv4Address
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from annot.files import Document
from annot.settings.addresses import plain_address


class ReviewSettings(Document):
    tool: Literal["doccano", "label-studio"] = Field("doccano", description="The review tool.")
    url: str = Field(
        "", description="The team's own server, set by `connect`. Empty means the managed Doccano."
    )
    python: str = Field(
        "", description="The Python 3.10 or 3.11 for the managed Doccano. Empty means find one."
    )
    listen: IPv4Address = Field(
        IPv4Address("127.0.0.1"), description="The address that the managed Doccano listens on."
    )
    port: int = Field(
        0, ge=0, le=65535, description="Its port. 0 means the one it had last, or a free one."
    )
    public_url: str = Field(
        "",
        pattern=r"^(https?://[^/\s@?#]+/?)?$",
        description="Its address as annotators see it, such as that of a proxy with TLS.",
    )

    @field_validator("url", "public_url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        return url and plain_address(url, "https://label.example.org")

    @model_validator(mode="after")
    def _hang_together(self) -> Self:
        if self.tool == "label-studio" and not self.url:
            raise ValueError("Label Studio needs a url: run `annot label-studio connect URL`")
        if not self.listen.is_loopback and not self.public_url:
            raise ValueError("listening beyond loopback needs public_url; see docs/network.md")
        if self.public_url and not self.port:
            raise ValueError("public_url needs a fixed port; see docs/network.md")
        return self
