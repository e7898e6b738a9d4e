"""Are the right people and dimensions flagged in a simulated team, and how fast is agreement?

Usage: python benchmarks/team.py --data DIR [--seeds 20] [--team WORDS]
"""

import argparse
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from random import Random

from annot.quality.annotators import History, Offer
from annot.quality.summary import assess
from annot.scheme.labels import DIMENSIONS, Label
from annot.values import Answer
from annot.workspace import Content

SCHEME = Content().scheme
PEOPLE = ("careless", "confirmer", "an", "bo", "cai", "du")
POOR = "intent"
FAULTS = {"careless", "confirmer", POOR}
FIRST_SEED = 2000
"""Beyond the seeds that the tests use, and those that the thresholds were set on."""


@dataclass(frozen=True)
class Team:
    """What each of the six answers, besides 300 pre-filled items."""

    overlap: int = 300
    checks: int = 0
    faulty: bool = True
    adjudicated: bool = True
    lazy_when_blind: bool = False
    """Whether the confirmer calls everything clean where there is nothing to confirm."""


TEAMS = {
    "300 blind overlap items each": Team(),
    "The same; the confirmer calls blind items clean": Team(lazy_when_blind=True),
    "150 check and 150 overlap items each": Team(150, 150),
    "300 check and 150 overlap items each": Team(150, 300),
    "300 overlap items each, no conflict adjudicated": Team(adjudicated=False),
    "No faults, 300 overlap items each": Team(faulty=False),
}


def any_label(rng, toxic_share):
    if rng.random() >= toxic_share:
        return Label(False)
    return Label(True, *(rng.choice(SCHEME.values(name)) for name in DIMENSIONS))


def simulate(team, seed):
    """Honest people slip on 3 to 8% of items, more on hard ones, and follow 5 to 30% of hints."""
    rng, ids = Random(seed), count(1)
    slips = {person: rng.uniform(0.03, 0.08) for person in (*PEOPLE, "judge")}
    sway = {person: rng.uniform(0.05, 0.3) for person in PEOPLE}
    # Two people who each see the true class with probability q, and else guess, have kappa q * q.
    sight = dict.fromkeys(DIMENSIONS, 0.9) | ({POOR: 0.2**0.5} if team.faulty else {})
    answers, offers, decided = [], {}, {}

    def judge(person, truth, offer, shown):
        if team.faulty and person == "careless" and rng.random() < 0.3:
            return any_label(rng, 0.5)
        if team.faulty and person == "confirmer" and (shown or team.lazy_when_blind):
            return shown or Label(False)
        if shown and rng.random() < sway[person]:
            return shown
        if rng.random() < slips[person] * (1 + 2 * (0.8 - offer.confidence)):
            return any_label(rng, not truth.toxic)
        if not truth.toxic:
            return truth
        guess = any_label(rng, 1)
        return Label(
            True, *((truth if rng.random() < sight[d] else guess).on(d) for d in DIMENSIONS)
        )

    def ask(people, purpose, selector):
        item, truth = next(ids), any_label(rng, 0.35 if selector == "random" else 0.6)
        # What is routed to people is what the panel is least sure of.
        confidence = rng.uniform(0.5, 1) if selector == "random" else rng.uniform(0.4, 0.8)
        suggested = truth if rng.random() < confidence else any_label(rng, not truth.toxic)
        offer = offers[1, item] = Offer(suggested, confidence)
        shown = suggested if purpose == "review" else None
        said = {person: judge(person, truth, offer, shown) for person in people}
        if purpose == "check" or (team.adjudicated and len(set(said.values())) > 1):
            decided[item] = judge("judge", truth, offer, None)
        for key, (person, label) in enumerate(said.items(), len(answers)):
            answers.append(
                Answer(key, key, item, person, 1, purpose, not shown, selector, label, shown)
            )

    for turn in range(team.overlap):
        order = rng.sample(PEOPLE, len(PEOPLE))
        for pair in zip(order[::2], order[1::2], strict=True):
            ask(pair, "overlap", "random" if turn % 2 else "aid_toxic")
    for _ in range(team.checks):
        ask(PEOPLE, "check", "earlier")
    for person in PEOPLE * 300:
        ask([person], "review", "aid_doubtful")
    return History(answers, offers, decided)


def flagged(team, seed):
    return {flag.subject for flag in assess(SCHEME, simulate(team, seed)).flags}


def flags(seeds, words):
    print(f"| Team, {seeds} seeds | Exactly right | Careless | Confirmer | Dimension | Others |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, team in TEAMS.items():
        if words not in name:
            continue
        found = [flagged(team, FIRST_SEED + seed) for seed in range(seeds)]
        wanted = FAULTS if team.faulty else set()
        counts = [
            sum(subjects == wanted for subjects in found),
            *(
                sum(one in subjects for subjects in found)
                for one in ("careless", "confirmer", POOR)
            ),
            sum(bool(subjects - FAULTS) for subjects in found),
        ]
        print(f"| {name} | {' | '.join(map(str, counts))} |")


def speed(data):
    """Kappa and alpha with intervals from 2,000 resamples, from the file on."""
    import krippendorff
    import numpy as np
    import pandas as pd
    from statsmodels.stats.inter_rater import fleiss_kappa

    from annot.jobs.agreement import file_agreement
    from annot.quality.intervals import DRAWS

    def peers(path):
        rows, rng = pd.read_csv(path), np.random.default_rng(0)
        for name in rows.columns[2:]:
            counts = pd.crosstab(rows["item"], rows[name]).to_numpy()
            for _ in range(DRAWS):
                drawn = counts[rng.integers(len(counts), size=len(counts))]
                fleiss_kappa(drawn)
                krippendorff.alpha(value_counts=drawn, level_of_measurement="nominal")

    print("| File | annot, CPU s | statsmodels and krippendorff, CPU s | Ratio |")
    print("| --- | --- | --- | --- |")
    for name in ("dog", "hs_brexit"):
        path, seconds = data / "raters" / f"{name}.csv", []
        file_agreement(path, SCHEME)  # Imports count for neither side.
        for run in (lambda path: file_agreement(path, SCHEME), peers):
            started = time.process_time()
            run(path)
            seconds.append(time.process_time() - started)
        print(f"| {name} | {seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[1] / seconds[0]:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--team", default="", help="Only the flags of teams named with this.")
    options = parser.parse_args()
    flags(options.seeds, options.team)
    if not options.team:
        speed(options.data)


if __name__ == "__main__":
    main()
