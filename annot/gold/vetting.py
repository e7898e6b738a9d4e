"""What the labels in a release come to, and whether the scheme allows them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from heapq import nsmallest
from itertools import product

from annot.errors import AnnotError
from annot.gold.rows import EXAMPLES
from annot.provenance import Provenance, Standing
from annot.scheme.grading import grade
from annot.scheme.labels import CLEAN, DIMENSIONS
from annot.scheme.model import Scheme
from annot.scheme.rules import error_in, findings

Counts = Mapping[Standing, int]
_COUNTED = ("origin", "platform", "split", "grade")
_VERSIONS = ("guide_version", "scheme_version")


def refuse_broken(
    scheme: Scheme, counts: Counts, examples: Mapping[Standing, Sequence[int]]
) -> None:
    """Only people must give every dimension; other origins may leave some unknown."""
    error = cache(lambda label, partial: error_in(scheme, label, partial=partial))
    broken = {p: why for p in counts if (why := error(p.label, p.origin != "human"))}
    if not broken:
        return
    reasons = Counter[str]()
    for known, why in broken.items():
        reasons[f"{known.origin}: {why}"] += counts[known]
    listed = "; ".join(f"{why} ({count:,})" for why, count in reasons.most_common(5))
    ids = nsmallest(EXAMPLES, (item for known in broken for item in examples[known]))
    more = " (the first of them)" if reasons.total() > len(ids) else ""
    raise AnnotError(
        f"Nothing was released, as {reasons.total():,} of the labels break today's scheme: "
        f"{listed}. Have them answered again with `annot requeue {' '.join(map(str, ids))}`"
        f"{more}, decide them with `annot label`, or restore guides/scheme.toml."
    )


def tally(
    counts: Counts, provenances: Mapping[Provenance, int], aside: Mapping[int, str]
) -> dict[str, dict[str, int]]:
    """Rows by value, for the columns that the manifest counts. `aside` has the split that each
    row which was set aside is counted under."""
    found = {name: Counter[str]() for name in (*_COUNTED, *_VERSIONS)}
    for names, counted in ((_COUNTED, counts), (_VERSIONS, provenances)):
        for (known, count), name in product(counted.items(), names):
            found[name][getattr(known, name) or "unknown"] += count
    found["split"] += Counter(none=len(aside))
    found["split"] -= Counter(aside.values())
    return {name: dict(sorted(counter.items())) for name, counter in found.items()}


def soft_codes(scheme: Scheme, counts: Counts) -> tuple[str, ...]:
    """The scheme's codes, then any other that an overruled opinion chose under an older one."""
    current = (CLEAN, *(code for name in DIMENSIONS for code in scheme.values(name)))
    used = {code for known in counts for code in known.soft or ()}
    return (*current, *sorted(used - set(current)))


def graded_otherwise(scheme: Scheme, counts: Counts) -> int:
    today = cache(lambda label: grade(scheme, label).base_grade)
    return sum(n for p, n in counts.items() if p.base_grade and p.base_grade != today(p.label))


def violations(scheme: Scheme, counts: Counts) -> int:
    return sum(
        count
        for known, count in counts.items()
        if any(found.severity == "violation" for found in findings(scheme, known.label))
    )
