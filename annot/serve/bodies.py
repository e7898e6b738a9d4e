"""What clients send."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from annot.intake.cleaning import MAX_COMMENT
from annot.scheme.pipeline import GENERAL

Text = Annotated[str, StringConstraints(max_length=MAX_COMMENT)]


class Comment(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Text
    parent: Text = Field("", description="The comment that it replies to.")
    post: Text = Field("", description="The post that it stands under.")
    thread: str = Field("", max_length=200, description="That post's id, as it was imported.")


def _as_comment(value: Any) -> Any:
    return {"text": value} if isinstance(value, str) else value


class Comments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    comments: list[Annotated[Comment, BeforeValidator(_as_comment)]] = Field(
        description="Each is a string, or an object with its context."
    )
    platform: str = Field(GENERAL, max_length=100)


class Feedback(Comments):
    reason: Literal["mistake", "doubtful"] = "mistake"


def _as_texts(value: Any) -> Any:
    """OpenAI takes a string, strings, or the parts of one input."""
    if isinstance(value, list) and value and all(isinstance(part, dict) for part in value):
        if any(p.get("type") != "text" or not isinstance(p.get("text"), str) for p in value):
            raise ValueError("only text can be moderated, not images")
        return ["\n".join(part["text"] for part in value)]
    return [value] if isinstance(value, str) else value


class Moderation(BaseModel):
    """OpenAI's request. Its `model` is ignored; `platform` is annot's own addition."""

    input: Annotated[list[Text], BeforeValidator(_as_texts)]
    platform: str = Field(GENERAL, max_length=100)
