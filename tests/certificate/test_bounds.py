from fractions import Fraction
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import hypergeom
from sklearn.metrics import roc_auc_score

from annot.routing import sentences
from annot.routing.certificate import DEFAULT, Tally, bounds, most_errors
from annot.routing.forecast import Scored, Terms, forecast
from annot.routing.risk import ErrorModel
from tests.people import comments


def chance(found, size, errors, audited):
    return Fraction(comb(errors, found) * comb(size - errors, audited - found), comb(size, audited))


@pytest.mark.parametrize(("size", "audited"), [(40, 10), (60, 45), (150, 20)])
def test_the_bound_is_broken_at_most_alpha_of_the_time_whatever_the_truth(size, audited):
    limits = [most_errors(size, audited, found, 0.05) for found in range(audited + 1)]
    risks = [
        sum(chance(k, size, errors, audited) for k, most in enumerate(limits) if errors - k > most)
        for errors in range(size + 1)
    ]
    assert 0.04 < max(risks) <= 0.05


@pytest.mark.parametrize("found", [0, 3, 30])
def test_the_bound_is_the_least_that_passes_the_hypergeometric_test(found):
    most = most_errors(5000, 300, found, 0.025)
    tails = [hypergeom.cdf(found, 5000, bound + 1 + found, 300) for bound in (most, most - 1)]
    assert tails[0] <= 0.025 < tails[1]


def test_an_audit_that_is_all_wrong_bounds_nothing():
    assert most_errors(500, 50, 50, 0.025) == 450


def test_calling_everything_clean_on_a_clean_platform_does_not_pass():
    shown = bounds(Tally(5000, 400, 12, 12, 4600, 0, 12), DEFAULT.alpha(1))
    assert shown.error < DEFAULT.error and not shown.meet(DEFAULT)
    assert bounds(Tally(5000, 400, 12, 12, 4600, 0, 1500), DEFAULT.alpha(1)).meet(DEFAULT)


def test_false_alarms_do_not_make_up_for_misses():
    honest, alarmist = (bounds(Tally(5000, 400, k, 4, 4600, 500, 0), 0.05) for k in (4, 25))
    assert honest.meet(DEFAULT)
    assert alarmist.error <= DEFAULT.error and alarmist.missed > DEFAULT.missed


def test_endless_attempts_share_one_alpha():
    shares = [DEFAULT.alpha(attempt) for attempt in range(1, 1000)]
    assert min(shares) > 0 and 0.0499 < sum(shares) <= 0.05


def plan(sharpness, size=5000, blind_spot=0.0, max_audit=500):
    """The forecast from 600 earlier labels, the set that it takes, and that set's errors."""
    rng = np.random.default_rng(0)
    p_toxic = expit(rng.normal(-0.3 * sharpness, sharpness, 600 + size))
    truth = (rng.random(len(p_toxic)) < p_toxic) | (rng.random(len(p_toxic)) < blind_spot)
    says = p_toxic >= 0.5
    earlier, cohort = (
        Scored.by_confidence(p_toxic[s], says[s]) for s in (slice(600), slice(600, None))
    )
    terms = Terms(DEFAULT, DEFAULT.alpha(1), 100, max_audit)
    found = forecast(cohort, earlier, (says != truth)[:600], terms)
    return found, found and (says != truth)[600:][found.takes(cohort)]


def test_a_good_scorer_gets_an_audit_of_a_set_that_is_within_the_claim():
    found, wrong = plan(4, max_audit=300)
    assert found.pays and found.audit <= 300
    assert found.size == len(wrong) > 2500 and wrong.mean() < DEFAULT.error


def test_a_scorer_that_confidently_misses_toxicity_gets_no_clean_label_in():
    found, wrong = plan(4, blind_spot=0.4)
    assert found.pays and found.risks[0] < 0 and wrong.mean() < DEFAULT.error


def test_a_weak_scorer_is_told_how_far_off_it_is():
    found, _ = plan(0.7)
    assert not found.pays and not found.bounds.meet(DEFAULT)
    assert "10% is allowed" in sentences.far_off(DEFAULT, [found], 600)


def test_a_labels_own_outcome_never_counts_towards_its_held_out_risk():
    texts, judged = comments(400), np.arange(300)
    model = ErrorModel(np.zeros(400, bool), np.full(400, 0.9), texts)
    by_chance = np.random.default_rng(0).random(300) < 0.3
    assert roc_auc_score(by_chance, model.risks(judged, by_chance)[judged]) > 0.8
    assert roc_auc_score(by_chance, model.held_out_risks(judged, by_chance)[judged]) < 0.6
    by_topic = np.array(["垃圾" in text for text in texts])
    assert roc_auc_score(by_topic, model.held_out_risks(judged, by_topic[judged])) == 1


def test_a_label_is_never_taken_for_safer_because_the_machine_doubts_it():
    confidence = np.append(np.linspace(0.9, 1, 100), [0.6, 1])
    model = ErrorModel(np.zeros(102, bool), confidence, ["一样"] * 102)
    doubted, sure = model.risks(np.arange(100), confidence[:100] > 0.97)[100:]
    assert doubted >= sure


def test_with_no_error_and_no_word_to_learn_from_every_label_is_as_safe_as_another():
    model = ErrorModel(np.array([True, False, False]), np.ones(3), ["😀", "！", "…"])
    assert model.held_out_risks(np.arange(2), np.zeros(2, bool)).tolist() == [0, 0, 0]


def test_a_small_cohort_never_pays():
    assert plan(8, size=100)[0] is None


@given(st.integers(2, 5000), st.data())
@settings(max_examples=40, deadline=None)
def test_more_errors_or_more_confidence_never_tighten_the_bound(size, data):
    audited = data.draw(st.integers(1, size - 1))
    found = data.draw(st.integers(0, audited - 1))
    bound = most_errors(size, audited, found, 0.05)
    assert 0 <= bound <= most_errors(size, audited, found + 1, 0.05) <= size - audited
    assert bound <= most_errors(size, audited, found, 0.01)
