"""A file's labelled comments, for measuring a model. Nothing is stored."""

from pathlib import Path

from annot.intake.comments import CommentReader, Comments
from annot.intake.fields import Layout
from annot.values import Item, Labelled
from annot.workspace import Content


def labelled_rows(
    content: Content, path: Path, platform: str | None, layout: Layout
) -> list[Labelled]:
    found = []
    for rows in CommentReader(path, content.aliases, platform, content.scheme, layout).chunks():
        if isinstance(rows, Comments):
            columns = (rows.thread, rows.text, rows.platform, rows.parent, rows.post)
            cells = zip(rows.labels.tolist(), *(part.to_pylist() for part in columns), strict=True)
            found += [
                Labelled(Item(text, its_platform, parent, post, thread=thread), label, "imported")
                for label, thread, text, its_platform, parent, post in cells
                if label
            ]
    return found
