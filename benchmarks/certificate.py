"""Does the certificate keep its promise, and how much does its bound leave to the machine?

Usage: python benchmarks/certificate.py --data DIR [--runs 1000] [--draws 150] [--only PART]
"""

import argparse
import time
from collections import defaultdict
from functools import cache
from itertools import chain, islice
from pathlib import Path

import corpora
import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import beta, norm
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from annot.routing import certificate
from annot.routing.certificate import DEFAULT, STRICT, Tally, bounds
from annot.routing.forecast import Scored, Terms, forecast
from annot.routing.risk import ErrorModel

ALPHA = 0.05
ERROR = 0.05
AUDITS_PER_COHORT = 10
# The same audits recur over thousands of runs.
certificate.most_errors = most_errors = cache(certificate.most_errors)


def audit(says, truth, wrong, size, confirmed, claim, alpha, rng):
    """Whether an audit of this set passes, whether it does so falsely, and what it accepts."""
    drawn = np.zeros(len(says), bool)
    drawn[rng.choice(len(says), size, replace=False)] = True
    missed, rest = truth & ~says, ~drawn
    found = (wrong[drawn].sum(), missed[drawn].sum(), rest.sum(), says[rest].sum())
    tally = Tally(len(says), size, *map(int, found), int(confirmed + truth[drawn].sum()))
    if not bounds(tally, alpha).meet(claim):
        return False, False, 0
    too_wrong = wrong[rest].mean() > claim.error
    return (
        True,
        too_wrong or missed[rest].sum() > claim.missed * (confirmed + truth.sum()),
        rest.sum(),
    )


def as_a_round(p_toxic, truth, claim, rng, earlier=500):
    """Forecast from `earlier` random labels, then audit the chosen set if that pays."""
    order = rng.permutation(len(truth))
    p_toxic, truth = p_toxic[order], truth[order]
    says = p_toxic >= 0.5
    known, cohort = np.split(np.arange(len(truth)), [earlier])
    return planned([Scored.by_confidence(p_toxic, says)], truth, known, cohort, claim, rng)


def planned(rankings, truth, known, cohort, claim, rng):
    """Audit the set that is forecast to gain most under any of the rankings, if one pays."""
    says = rankings[0].says_toxic
    wrong, terms = says != truth, Terms(claim, claim.alpha(1), int(truth[known].sum()), 500)
    plans = [(forecast(r.take(cohort), r.take(known), wrong[known], terms), r) for r in rankings]
    paying = [(plan, ranking) for plan, ranking in plans if plan and plan.pays]
    if not paying:
        return [(False, False, False, 0)] * AUDITS_PER_COHORT
    plan, ranking = max(paying, key=lambda pair: pair[0].gain)
    taken = cohort[plan.takes(ranking.take(cohort))]
    held = says[taken], truth[taken], wrong[taken], plan.audit, terms.confirmed_toxic
    return [(True, *audit(*held, claim, terms.alpha, rng)) for _ in range(AUDITS_PER_COHORT)]


def at_the_edge(clean, toxic, misses, false_alarms, claim, attempts, rng):
    """Audit a set whatever the forecast says, until it passes or the attempts run out."""
    says = np.arange(clean + toxic) >= clean
    wrong = np.zeros(len(says), bool)
    wrong[:misses] = wrong[clean : clean + false_alarms] = True
    for attempt in range(1, attempts + 1):
        outcome = audit(says, says ^ wrong, wrong, 400, 0, claim, claim.alpha(attempt), rng)
        if outcome[0]:
            break
    return [(True, *outcome)]


def scorer(size, prevalence, auc, rng, *, blind_spot=0.0):
    """Calibrated scores, but sure that a `blind_spot` share of the toxic comments is clean."""
    truth, gap = rng.random(size) < prevalence, norm.ppf(auc) * 2**0.5
    evidence = rng.normal(gap * truth)
    p_toxic = expit(logit(prevalence) + gap * (evidence - gap / 2))
    return np.where(truth & (rng.random(size) < blind_spot), 0.001, p_toxic), truth


def validity(data, runs):
    train, _ = corpora.load(data, "xiaohongshu")
    words = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), min_df=2).fit_transform(train.text)
    model = LogisticRegression(C=4).fit(words[:2000], train.toxic[:2000])
    xhs = model.predict_proba(words[2000:])[:, 1], train.toxic[2000:].to_numpy(bool)
    pcr = pd.read_csv(data / "votes" / "pcr_xiaohongshu.csv")
    votes = pcr[[c for c in pcr if c.startswith("vote:") and "+" not in c]].mean(axis=1).to_numpy()
    pcr_truth, unanimous = pcr.toxic.to_numpy(bool), (votes == 0) | (votes == 1)
    gpt4 = pd.read_csv(data / "votes" / "toxicn_gpt4.csv").dropna(subset="vote:gpt-4")

    def forced(says, truth, size):
        held = says, truth, says != truth, size, 0, DEFAULT, DEFAULT.alpha(1)
        return lambda rng: [(True, *audit(*held, rng))]

    def simulated(*args, claim=DEFAULT, **options):
        return lambda rng: as_a_round(*scorer(5500, *args, rng, **options), claim, rng)

    def edge(*counts, claim=DEFAULT, attempts=1):
        return lambda rng: at_the_edge(*counts, claim, attempts, rng)

    cases = {
        "AUC .93, 15% toxic": simulated(0.15, 0.93),
        "AUC .93, 15% toxic, strict": simulated(0.15, 0.93, claim=STRICT),
        "AUC .97, 35% toxic": simulated(0.35, 0.97),
        "AUC .97, 3% toxic": simulated(0.03, 0.97),
        "AUC .97, 35% toxic, a fifth of it confidently missed": simulated(
            0.35, 0.97, blind_spot=0.2
        ),
        "Xiaohongshu, character n-grams on 2,000 labels": lambda rng: as_a_round(
            *xhs, DEFAULT, rng
        ),
        "Forced: 3% toxic, everything called clean": edge(5000, 0, 150, 0),
        "Forced: 3% toxic, 23% of it missed": edge(19540, 460, 140, 0),
        "Forced: 10.1% wrong": edge(2500, 2500, 100, 405),
        "Forced: 22% missed": edge(4000, 1000, 282, 0),
        "Forced: 5.1% wrong, strict": edge(2500, 2500, 30, 225, claim=STRICT),
        "Forced: 10.1% wrong, ten attempts": edge(2500, 2500, 100, 405, attempts=10),
        "Forced: seven unanimous LLMs on PCR": forced(
            votes[unanimous] > 0, pcr_truth[unanimous], 80
        ),
        "Forced: GPT-4 on ToxiCN": forced(
            gpt4["vote:gpt-4"].to_numpy(bool), gpt4.toxic.to_numpy(bool), 400
        ),
    }
    print(f"| Case, {runs:,} runs | Audited | Passed | Passed falsely | Labels accepted, mean |")
    print("| --- | --- | --- | --- | --- |")
    for name, run in cases.items():
        batches = (run(np.random.default_rng(seed)) for seed in range(runs))
        report(name, list(islice(chain.from_iterable(batches), runs)))


def rankings(data, runs, earlier=500):
    """What a round's own forecast and audit accept of an LLM's recorded labels."""
    misinfo = pd.read_csv(data / "votes" / "pac_misinfo.csv")
    toxicn = pd.read_csv(data / "votes" / "toxicn_gpt4.csv").dropna(subset="vote:gpt-4")
    said = misinfo["vote:gpt-4o"] == "misinfo"
    sets = {
        "misinfo": (misinfo.text, misinfo.label == "misinfo", said, misinfo["confidence:gpt-4o"]),
        # GPT-4 stated no confidence here.
        "ToxiCN": (toxicn.text, toxicn.toxic == 1, toxicn["vote:gpt-4"] == 1, toxicn.toxic * 0 + 1),
    }
    print(f"| Set, {runs:,} runs | Ranking | Audited | Passed | Passed falsely | Accepted, mean |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, (texts, *columns) in sets.items():
        truth, says, confidence = map(np.asarray, columns)
        model, plain = ErrorModel(says, confidence, texts), Scored(1.0 - confidence, says)
        outcomes = defaultdict(list)
        for rng in map(np.random.default_rng, range(runs // AUDITS_PER_COHORT)):
            known, rest = np.split(rng.permutation(len(truth)), [earlier])
            learnt = Scored(model.held_out_risks(known, (says != truth)[known]), says)
            for cohort in (rest, np.resize(rest, 10_000)):
                for way, tried in {"Confidence": [plain], "Either": [plain, learnt]}.items():
                    case = f"{name}, {len(cohort):,} labels | {way}"
                    outcomes[case] += planned(tried, truth, known, cohort, DEFAULT, rng)
        for case, seen in outcomes.items():
            report(case, seen)


def report(case, outcomes):
    audited, passed, falsely, accepted = np.mean(outcomes, axis=0)
    print(f"| {case} | {audited:.1%} | {passed:.1%} | {falsely:.1%} | {accepted:,.0f} |")


def pac(risk, wrong, size, rng):
    """PAC labelling (arXiv 2506.10908): draws with replacement, and an exact binomial bound."""
    order = np.lexsort((rng.random(len(risk)), risk))
    drawn = np.bincount(rng.integers(len(risk), size=size), minlength=len(risk))
    found = (drawn * wrong[order]).cumsum()
    allowed = (beta.ppf(1 - ALPHA, np.arange(size) + 1, size - np.arange(size)) <= ERROR).sum()
    return order[(found < allowed) & (drawn == 0)]


def longest_safe_run(order, wrong, size, budget, rng):
    """Audit `size` of the items in `order`, and accept those before one error too many.

    The accepted items hold over `budget` errors only if at most `allowed` of the first
    `budget + 1 + allowed` errors were drawn, which is the event that `most_errors` rules out.
    """
    drawn = np.zeros(len(order), bool)
    drawn[rng.choice(len(order), size, replace=False)] = True
    allowed = -1
    while allowed < size and most_errors(len(order), size, allowed + 1, ALPHA) <= budget:
        allowed += 1
    return order[((drawn & wrong[order]).cumsum() <= allowed) & ~drawn]


def learnt_order(model, wrong, rng):
    """The safer half of the items, safest first. People label the other half, and all of it counts.

    As in the rounds, they get a random tenth and then, in four batches, whatever a model of the
    errors so far finds riskiest.
    """
    tenth = len(wrong) // 10
    order = rng.permutation(len(wrong))
    for labelled in range(tenth, 6 * tenth, tenth):
        rest, known = order[:-labelled], order[-labelled:]
        order = np.append(rest[model.risks(known, wrong[known])[rest].argsort()], known)
    return order[:-labelled]


def machine_share(data, draws):
    print(f"| Set, {draws} draws | Method | Left to the machine | Runs over {ERROR:.0%} error |")
    print("| --- | --- | --- | --- |")
    for name in ("misinfo", "stance"):
        rows = pd.read_csv(data / "votes" / f"pac_{name}.csv")
        wrong = (rows.label != rows["vote:gpt-4o"]).to_numpy()
        confidence, budget = rows["confidence:gpt-4o"].to_numpy(), int(ERROR * len(rows))
        model = ErrorModel(rows["vote:gpt-4o"].to_numpy(str), confidence, rows.text)
        left = {}
        for seed in range(draws):
            rng = np.random.default_rng(seed)
            found = {m: pac(-confidence, wrong, m, rng) for m in range(100, 1001, 100)}
            plain = np.lexsort((rng.random(len(rows)), -confidence))
            for method, order in {
                "Ours, by confidence": plain,
                "Ours, by learnt risk": learnt_order(model, wrong, rng),
            }.items():
                size = round(0.15 * len(order))
                found[method] = longest_safe_run(order, wrong, size, budget, rng)
            for method, kept in found.items():
                outcome = len(kept) / len(rows), wrong[kept].sum() > budget
                left.setdefault(method, []).append(outcome)
        means = {method: np.mean(outcomes, axis=0) for method, outcomes in left.items()}
        best = max((m for m in means if isinstance(m, int)), key=lambda m: means[m][0])
        means = {f"PAC labelling, best audit size ({best})": means[best]} | means
        for method, (share, broken) in means.items():
            if isinstance(method, str):
                print(f"| {name} | {method} | {share:.3f} | {broken:.1%} |")


PARTS = {"validity": validity, "rankings": rankings, "share": machine_share}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--draws", type=int, default=150)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    for part in [options.only] if options.only else PARTS:
        PARTS[part](options.data, options.draws if part == "share" else options.runs)
    print(f"{time.process_time():.0f} CPU-seconds")


if __name__ == "__main__":
    main()
