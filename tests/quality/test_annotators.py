from dataclasses import replace
from datetime import datetime, timedelta
from random import Random

import pytest
from statsmodels.stats.contingency_tables import StratifiedTable

from annot.quality.anchoring import Exposure, anchoring
from annot.quality.annotators import History
from annot.quality.misses import Drawn, selector_misses
from annot.quality.outliers import Comparison, outliers
from annot.quality.summary import assess
from annot.scheme.labels import Label
from annot.values import Answer
from benchmarks.team import FAULTS, Team, flagged

CLEAN, INSULT = Label(False), Label(True, "A1", "B2", "C1", "D2")


def answer(item, person, label, purpose="overlap", selector="lexicon", **fields):
    return replace(Answer(0, 0, item, person, 1, purpose, True, selector, label), **fields)


def test_the_careless_the_confirmer_and_the_poor_dimension_alone_are_flagged():
    assert sum(flagged(Team(), seed) == FAULTS for seed in range(20)) >= 19


def test_an_honest_team_is_seldom_flagged():
    assert sum(not flagged(Team(faulty=False), seed) for seed in range(10)) >= 9


def test_only_blind_first_answers_enter_kappa(scheme):
    fair = [answer(n, p, (CLEAN, INSULT)[n % 2]) for n in range(4) for p in ("an", "bo")]
    purposes = ("review", "check", "retest", "audit", "adjudication", "lead")
    others = [answer(0, "cai", INSULT, purpose) for purpose in purposes]
    others += [answer(0, "du", INSULT, blind=False), answer(0, "bo", INSULT, round=2)]
    found = assess(scheme, History(fair + others, {}, {})).dimensions["toxic"]
    assert (found.items, found.ratings, found.fleiss_kappa) == (4, 8, 1)


def test_the_random_slice_is_reported_apart_from_selected_items(scheme):
    answers = []
    for n, label in enumerate([CLEAN, INSULT] * 2):
        answers += [
            answer(n, "an", label, "random", "random"),
            answer(n, "bo", label, selector="random"),
        ]
        answers += [
            answer(n + 9, "an", label),
            answer(n + 9, "bo", INSULT if label == CLEAN else CLEAN),
        ]
    found = assess(scheme, History(answers, {}, {}))
    slices = (found.random, found.selected, found.dimensions)
    assert [part["toxic"].fleiss_kappa for part in slices] == [1, -1, 0]


def test_each_annotator_has_a_pace_a_mix_and_a_record_of_checks_retests_and_rules(scheme):
    ironic, other = replace(INSULT, concept="friendly_irony"), replace(INSULT, intent="D1")
    given = [
        answer(1, "an", INSULT, "random"),
        answer(2, "an", ironic, "review"),
        answer(3, "an", CLEAN, "check"),
        answer(4, "an", INSULT, "check"),
        answer(1, "an", other, "retest", round=3),
    ]
    start = datetime(2027, 1, 1)
    timed = [
        replace(one, answered_at=start + timedelta(seconds=seconds))
        for one, seconds in zip(given, (0, 10, 22, 9000, 9014), strict=True)
    ]
    ruling = answer(3, "judge", INSULT, "adjudication")
    history = History([*timed, ruling], {}, {3: INSULT, 4: INSULT}, [("an", ["A1", "clean"])])
    [(name, an)] = assess(scheme, history).annotators.items()
    assert (name, an.answers, an.seconds_per_item) == ("an", 5, 12)
    assert (an.label_mix["clean"], an.label_mix["D2"]) == (0.2, 0.6)
    assert (an.checks.toxic.count, an.checks.toxic.total) == (1, 2)
    assert (an.retests.toxic.value, an.retests.label.value) == (1, 0)
    assert an.violations == {
        "non-toxic together with a dimension": 1,
        "friendly irony requires clean": 1,
    }


def exposures(kind, seen, agreed, total):
    return [Exposure(kind, seen, n < agreed) for n in range(total)]


def test_easier_items_on_one_side_are_no_anchoring():
    easy = exposures("easy", True, 190, 200) + exposures("easy", False, 19, 20)
    hard = exposures("hard", True, 8, 20) + exposures("hard", False, 80, 200)
    found = anchoring(easy + hard + exposures("never blind", True, 50, 50))
    assert (found.effect, found.seen, found.yields) == (pytest.approx(0), 220, False)


def test_anchoring_pools_kinds_as_mantel_and_haenszel_do():
    tables = [[[45, 5], [30, 20]], [[12, 8], [40, 60]]]
    given = [
        one
        for kind, table in enumerate(tables)
        for seen, (agreed, differed) in zip((True, False), table, strict=True)
        for one in exposures(kind, seen, agreed, agreed + differed)
    ]
    found = anchoring(given)
    ratio = found.agreed_seen / found.agreed_blind
    assert ratio == pytest.approx(StratifiedTable(tables).riskratio_pooled)


def test_slight_anchoring_is_measured_but_not_flagged_however_certain():
    found = anchoring(exposures(0, True, 7000, 10_000) + exposures(0, False, 6000, 10_000))
    assert found.interval[0] > 0.08 and not found.yields


def test_nobody_is_blamed_for_being_paired_with_a_careless_colleague():
    rng, compared = Random(0), []
    for item in range(1500):
        pair = rng.choice(
            [
                ("careless", "an"),
                ("careless", "an"),
                ("careless", "bo"),
                ("an", "cai"),
                ("bo", "cai"),
            ]
        )
        truth = rng.choice([CLEAN, INSULT])
        said = {p: rng.choice([CLEAN, INSULT]) if p == "careless" else truth for p in pair}
        compared += [Comparison(a, item, said[a], said[b], b) for a, b in (pair, pair[::-1])]
    assert list(outliers(compared)) == ["careless"]
    assert outliers([c for c in compared if {c.person, c.peer} == {"careless", "an"}]) == {}


def test_rulings_show_which_of_two_people_is_careless(scheme):
    truth = {item: (CLEAN, INSULT)[item % 2] for item in range(200)}
    answers = [answer(item, "an", label) for item, label in truth.items()]
    answers += [answer(item, "bo", label if item > 80 else CLEAN) for item, label in truth.items()]
    for decided, expected in ((truth, ["bo"]), ({}, [])):
        flags = assess(scheme, History(answers, {}, decided)).flags
        assert [flag.subject for flag in flags] == expected


def test_selector_misses_go_back_only_as_far_as_they_need():
    old = [Drawn(1, True, False, False)] * 50
    new = [Drawn(2, True, True, False)] * 10 + [Drawn(2, True, False, True)] * 70
    newest = [Drawn(3, True, False, False)] * 20 + [Drawn(3, False, True, True)] * 100
    found = selector_misses(old + new + newest)
    assert (found.rounds, found.prevalence.value) == (2, 0.5)
    missed = {name: share.value for name, share in found.missed.items()}
    assert missed == {"lexicon": 0.9, "model": 0.3, "both": 0.2}
