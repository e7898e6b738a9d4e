"""Cells as exports hold them, to text and ids as their authors wrote them."""

import html
import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_COMMENT = 20_000
"""Characters."""
MISSING = ("", "null", "NULL", "None", "none", "nan", "NaN", "NA", "N/A", "n/a", "#N/A", "-", "\\N")
"""What stands for nothing in any column but the text."""

_MAX_ID = 500
_INVISIBLE = " \t\n\u00a0\u3000\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_NEEDS_CARE = r"[<&\x00-\x08\x0b-\x1f\x7f\x{300}-\x{36f}\x{1160}-\x{11ff}\x{3099}\x{309a}]"
# Only what platforms themselves emit, so that `a<b` and a typed `<script>` stay as they are.
_TAG = re.compile(
    r"""</?(a|span|img|br|p|div|b|i|em|strong|font)
    ((?:\s+[\w:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|\[[^\]<]*\]))*+)\s*/?>""",
    re.VERBOSE | re.IGNORECASE,
)
_ALT = re.compile(r"""\salt\s*=\s*(?:"([^"]*)"|'([^']*)'|(\[[^\]]*\]))""", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b-\x1f\x7f]")
_ROUNDED = r"^\d(\.\d+)?[eE]\+\d+$"
_ID_IN_LINK = r"^https?://.*?/(?:explore|item|video|note|short-video|p|answer)/([0-9A-Za-z]+)\b.*$"


def clean_text(column: pa.Array) -> pa.Array:
    """Markup and control characters go. Stickers stay, and so does an image's `alt`."""
    cleaned = patched(column, pc.match_substring_regex(column, _NEEDS_CARE), without_markup)
    return pc.utf8_trim(cleaned, _INVISIBLE)


def clean_ids(column: pa.Array) -> tuple[pa.Array, int]:
    """The ids, empty where there is none, and how many a spreadsheet has rounded to `5.1E+15`."""
    if not pc.any(pc.not_equal(column, "")).as_py():
        return column, 0
    # Exporters keep spreadsheets off long ids with a tab, an apostrophe or `="..."`.
    ids = pc.utf8_trim(column, _INVISIBLE + "'\"=\0\r")
    odd = pc.match_substring_regex(ids, r"[.+\x00]")
    rounded = 0
    if pc.any(odd).as_py():
        some = pc.replace_substring_regex(ids.filter(odd), r"^(\d+)\.0+$|\x00", r"\1")
        some = pc.replace_substring_regex(some, _ID_IN_LINK, r"\1")
        lost = pc.match_substring_regex(some, _ROUNDED)
        ids, rounded = pc.replace_with_mask(ids, odd, pc.if_else(lost, "", some)), lost.true_count
    if (pc.max(pc.binary_length(ids)).as_py() or 0) > _MAX_ID:
        ids = pc.utf8_slice_codeunits(ids, 0, _MAX_ID)  # PostgreSQL cannot index longer ones.
    return without(ids, MISSING), rounded


def without(column: pa.Array, values: tuple[str, ...]) -> pa.Array:
    return pc.if_else(pc.is_in(column, pa.array(values)), "", column)


def patched(column: pa.Array, where: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """The column with `change` applied where the mask is true."""
    if not np.any(where):
        return column
    changed = pa.array(map(change, column.filter(where).to_pylist()), pa.string())
    return pc.replace_with_mask(column, where, changed)


def without_markup(text: str) -> str:
    """One text, less the HTML and control characters that came with it."""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub(_shown, text))
    text = _CONTROLS.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    return unicodedata.normalize("NFC", text)


def _shown(tag: re.Match[str]) -> str:
    if alt := _ALT.search(tag[2]):
        return "".join(filter(None, alt.groups()))
    return "\n" if tag[1].lower() == "br" or tag[0].lower() in ("</p>", "</div>") else ""
