"""A workspace: the folder that holds a team's settings, content, database and models."""

from __future__ import annotations

import os
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from annot.errors import AnnotError
from annot.files import parse_toml, read_text, write_text
from annot.scheme.grading import Grading, check_calibration, grade
from annot.scheme.labels import Label
from annot.scheme.model import Scheme
from annot.scheme.pipeline import GENERAL, Pipeline
from annot.settings import Settings

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from annot.prefilter.matcher import Matcher
    from annot.values import Hit, Item

SETTINGS, DATABASE = "annot.toml", "annot.db"
_PACKAGE = Path(__file__).parent
CONTENT = _PACKAGE / "content" if (_PACKAGE / "content").is_dir() else _PACKAGE.parent
"""Holds the shipped guides, pipelines and seed examples: in the wheel, or in a checkout."""


def locate(path: str | os.PathLike[str] | None) -> Path:
    return Path(path or os.environ.get("ANNOT_WORKSPACE") or ".").expanduser().resolve()


class Content:
    """The guide, scheme, lexicons and pipelines in a folder, each read when first needed."""

    def __init__(self, path: Path = CONTENT) -> None:
        self.path = path
        self.scheme_path = path / "guides" / "scheme.toml"
        self._matchers: dict[str, Matcher] = {}

    @cached_property
    def scheme(self) -> Scheme:
        return parse_toml(Scheme, read_text(self.scheme_path), self.scheme_path)

    @cached_property
    def pipelines(self) -> dict[str, Pipeline]:
        found = {}
        for path in sorted((self.path / "pipelines").glob("*.toml")):
            found[path.stem] = parse_toml(Pipeline, read_text(path), path)
            check_calibration(self.scheme, found[path.stem], path)
        return found

    @cached_property
    def aliases(self) -> dict[str, str]:
        """Each platform by every name that it goes by, in lower case."""
        return {
            alias.casefold(): platform
            for platform, pipeline in self.pipelines.items()
            for alias in (platform, pipeline.name, *pipeline.aliases)
        }

    def platform(self, name: str) -> str:
        """The platform that users call `name`."""
        if platform := self.aliases.get(name.strip().casefold()):
            return platform
        raise AnnotError(
            f"There is no platform {name!r}. Choose from {', '.join(self.pipelines)}, "
            "or add a file to pipelines/."
        )

    def guide_path(self, language: Literal["zh", "en"] = "zh") -> Path:
        return self.path / "guides" / f"guide.{language}.md"

    def guide(self, language: Literal["zh", "en"] = "zh") -> str:
        return read_text(self.guide_path(language))

    def lexicon_paths(self, platform: str = GENERAL) -> list[Path]:
        folder = self.path / "guides" / "lexicons"
        return [folder / f"{name}.csv" for name in self.pipelines[platform].lexicons]

    def matcher(self, platform: str = GENERAL) -> Matcher:
        from annot.prefilter.lexicons import load_lexicons
        from annot.prefilter.matcher import Matcher

        if platform not in self._matchers:
            self._matchers[platform] = Matcher(load_lexicons(self.lexicon_paths(platform)))
        return self._matchers[platform]

    def hits(self, items: Sequence[Item]) -> list[Sequence[Hit]]:
        """What the lexicons of each item's own platform find in its text."""
        found = {}
        for platform in {item.platform for item in items}:
            texts = [item.text for item in items if item.platform == platform]
            found[platform] = iter(self.matcher(platform).find(texts))
        return [next(found[item.platform]) for item in items]

    def grade(
        self, label: Label, platform: str = GENERAL, text: str = "", scheme: Scheme | None = None
    ) -> Grading | None:
        """A label's grade on a platform, or None if one of its dimensions is unknown.

        `scheme` is the one that the label was made under, if that may not be today's.
        """

        def find_jargon() -> str | None:
            [hits] = self.matcher(platform).find([text]) if text else [()]
            return next((h.term for h in hits if (h.kind, h.lexicon) == ("jargon", platform)), None)

        if not label.complete:
            return None
        return grade(scheme or self.scheme, label, self.pipelines[platform], find_jargon)

    def versioned_texts(self, platform: str) -> dict[str, str]:
        """What work on a platform is given under, by kind."""
        lexicons = (path.read_bytes() for path in self.lexicon_paths(platform))
        return {
            "guide": self.guide(),
            "scheme": read_text(self.scheme_path),
            "lexicons": b"\n".join(lexicons).decode(errors="backslashreplace").replace("\0", ""),
            "pipeline": read_text(self.path / "pipelines" / f"{platform}.toml"),
        }


class Workspace(Content):
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        super().__init__(locate(path))
        if not (self.path / SETTINGS).is_file():
            raise AnnotError(
                f"{self.path} is not a workspace. Make one with `annot init`, or name one with "
                "--workspace or ANNOT_WORKSPACE."
            )
        self.settings = parse_toml(Settings, read_text(self.path / SETTINGS), self.path / SETTINGS)

    @cached_property
    def db(self) -> Engine:
        """Read with `db.connect()`; write with `db.begin()`, which is one transaction."""
        from annot.store.database import connect

        file = self.path / DATABASE
        if not self.settings.database and not file.exists():
            raise AnnotError(
                f"{file} is missing, and it holds all comments and answers. Put it back, or use "
                "`annot restore`."
            )
        return connect(self.settings.database, file)

    @property
    def private(self) -> Path:
        """The folder for passwords and keys, which only the workspace's owner can read."""
        folder = self.path / ".private"
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    @contextmanager
    def editing_settings(self) -> Iterator[MutableMapping[str, Any]]:
        """Yield `annot.toml` to change. It is saved, with its comments, only if still valid."""
        import tomlkit

        path = self.path / SETTINGS
        document = tomlkit.parse(read_text(path))
        yield document
        text = tomlkit.dumps(document)
        self.settings = parse_toml(Settings, text, "The new settings")
        write_text(path, text, private=True)

    def use_aid(self, kind: str | None) -> None:
        """Make `kind`, if given, the aid model that rounds train from now on."""
        from annot.aid.kinds import check_kind

        if kind and kind != self.settings.aid.kind:
            check_kind(kind)
            with self.editing_settings() as settings:
                settings.setdefault("aid", {})["kind"] = kind

    @contextmanager
    def exclusive(self, *, wait: bool = False) -> Iterator[None]:
        """Hold the workspace for a command that changes work or labels. A kill releases it."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / ".lock", is_singleton=True)
        try:
            lock.acquire(timeout=-1 if wait else 0)
        except Timeout:
            raise AnnotError(
                "Another annot command, such as a round, is already running in this workspace. "
                "Wait for it to finish, then try again."
            ) from None
        try:
            yield
        finally:
            lock.release()
