"""`annot simulate`: real rounds, with a file's labels answering for people."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from annot import progress
from annot.errors import AnnotError
from annot.intake.fields import Layout
from annot.jobs.curves import Point, Stage, learning_curve, save_plot
from annot.jobs.importing import Recorded, import_recorded
from annot.jobs.labelled_files import labelled_rows
from annot.panel.replay import ReplayedVoter
from annot.review.replay import ReplayedTool
from annot.round import Options, run_round
from annot.scheme.labels import Label
from annot.steps.learn import Learned, learn
from annot.store import people, simulation
from annot.store.answers import current_answers
from annot.store.items import keep_out
from annot.values import AID, Labelled
from annot.workspace import Workspace

PERSON = people.Person("simulation", origin="imported")


@dataclass(frozen=True, slots=True)
class Simulation:
    human_labels: int
    """Answers paid for, whatever they were for."""
    machine_labels: int
    llm_calls: int
    toxic_found: int
    rounds: int
    model: Learned
    curve: list[Point]
    curve_method: str
    plot: Path | None
    remarks: list[str]


def simulate(
    ws: Workspace,
    path: Path,
    budget: int,
    *,
    seed: int = 0,
    aid: str | None = None,
    platform: str | None = None,
    size: int | None = None,
    layout: Layout | None = None,
    test: Path | None = None,
) -> Simulation:
    """Run rounds until `budget` answers are spent, those of an earlier run included.

    The labels in `test` score the learning curve, and reach no model.
    """
    platform, layout = platform and ws.platform(platform), layout or Layout()
    with ws.exclusive():
        _check_workspace(ws, budget)
        known = {row.item.text for row in _labelled_rows(ws, path, platform, layout)}
        tested = _labelled_rows(ws, test, platform, layout) if test else []
        unseen = [row for row in tested if row.item.text not in known]
        if test and not unseen:
            raise AnnotError(f"Every comment in {test} is in {path} too, so it can test nothing.")
        ws.use_aid(aid)
        record = import_recorded(ws, path, platform=platform, layout=layout)
        labels, remarks = _answerable(ws, record)
        if repeated := len(tested) - len(unseen):
            remarks.append(f"{repeated:,} test comments are in the pool too, and were left out.")
        pools = Counter({row.item: row.platform for row in record if row.item in labels}.values())
        voters = _voters(record)
        run = _Run(ws, ReplayedTool(labels), voters, budget, seed, size)
        with ws.db.begin() as db:
            people.save_person(db, PERSON)
        run.spend(pools)
        with ws.db.begin() as db:
            people.save_person(db, replace(PERSON, state="removed"))
            machine_labels = simulation.label_count(db, "machine")
        last = run.stages[-1]
        if last.answers < budget:
            remarks.append(f"The pool ran out after {last.answers:,} answers.")
        curve, method = learning_curve(ws, run.stages, unseen)
        return Simulation(
            human_labels=last.answers,
            machine_labels=machine_labels,
            llm_calls=sum(voter.calls for voter in voters),
            toxic_found=last.toxic_found,
            rounds=run.rounds,
            model=replace(learn(ws), trained=True),
            curve=curve,
            curve_method=method,
            plot=save_plot(curve, ws.path / "reports" / "learning-curve.svg"),
            remarks=remarks,
        )


class _Run:
    def __init__(
        self,
        ws: Workspace,
        tool: ReplayedTool,
        voters: Sequence[ReplayedVoter],
        budget: int,
        seed: int,
        size: int | None,
    ) -> None:
        self.ws, self.tool, self.voters = ws, tool, voters
        self.budget, self.seed, self.size = budget, seed, size
        self.stages: list[Stage] = []
        self.rounds = 0

    def spend(self, pools: Counter[str]) -> None:
        """Platforms take turns, in proportion to their pools."""
        given = dict.fromkeys(sorted(pools), 0)
        self._collect(pools)
        while given and (spent := self._asked()) < self.budget:
            platform = min(given, key=lambda name: (given[name] + 25) / pools[name])
            size = min(self.size or self._usual_size(platform, spent), self.budget - spent)
            options = Options(size, seed=self.seed, audit_budget=self.budget - spent - size)
            self._round(platform, options)
            bought = self._asked() - spent
            given[platform] += bought
            if bought:
                self.rounds += 1
                progress.note(f"Round {self.rounds}: {spent + bought:,} of {self.budget:,} answers")
            else:
                del given[platform]
        self._collect(pools)

    def _usual_size(self, platform: str, spent: int) -> int:
        """Small while each label still changes the model much; later the pipeline's own."""
        return min(
            max(25 if spent < 100 else 50, spent // 150 * 50),
            self.ws.pipelines[platform].budget.size,
        )

    def _collect(self, pools: Counter[str]) -> None:
        for platform in sorted(pools):
            self._round(platform, Options(collect_only=True, seed=self.seed))

    def _round(self, platform: str, options: Options) -> None:
        spent = self._asked()
        outcome = run_round(self.ws, platform, self.tool, options, self.voters)
        if outcome.state == "waiting":  # A killed run left work that this tool has only now seen.
            outcome = run_round(self.ws, platform, self.tool, options, self.voters)
        if outcome.learned and not (self.stages and self.stages[-1].answers == spent):
            with self.ws.db.connect() as db:
                toxic = simulation.label_count(db, PERSON.origin, toxic_only=True)
            self.stages.append(Stage(spent, toxic, outcome.learned.version))

    def _asked(self) -> int:
        with self.ws.db.connect() as db:
            return simulation.asked(db)


def _check_workspace(ws: Workspace, budget: int) -> None:
    with ws.db.connect() as db:
        team = [person for person in people.team(db).values() if person.origin == "human"]
        faults = {
            "holds human answers": any(a.origin == "human" for a in current_answers(db)),
            "has a team of real people": bool(team),
            "holds imported labels, which no budget has paid for": simulation.unpaid_labels(db),
            "has spent more than that budget already": simulation.asked(db) > budget,
        }
    if fault := next((fault for fault, found in faults.items() if found), None):
        raise AnnotError(f"This workspace {fault}. Simulate in a new one: `annot init DIR`.")


def _labelled_rows(
    ws: Workspace, path: Path, platform: str | None, layout: Layout
) -> list[Labelled]:
    found = labelled_rows(ws, path, platform, layout)
    if not found:
        raise AnnotError(
            f"{path} has no labels, and a simulation needs them. Name their column with --label."
        )
    return found


def _answerable(ws: Workspace, record: Sequence[Recorded]) -> tuple[dict[int, Label], list[str]]:
    """Each item's first label. Items of the file that have none leave the pool."""
    labels = {row.item: row.label for row in reversed(record) if row.label}
    in_file = {row.item for row in record}
    with ws.db.begin() as db:
        pool = simulation.pool_ids(db, {row.platform for row in record})
        if others := pool - in_file:
            raise AnnotError(
                f"This workspace holds {len(others):,} other comments, which the file cannot "
                "answer for. Simulate in a new one: `annot init DIR`."
            )
        keep_out(db, blank := pool - labels.keys())
    remark = f"{len(blank):,} comments have no label in the file, and were left out of the pool."
    return labels, [remark] * bool(blank)


def _voters(record: Sequence[Recorded]) -> list[ReplayedVoter]:
    return [
        ReplayedVoter(
            f"vote:{name}" if name == AID else name,
            {row.item: vote for row in record if (vote := row.votes.get(name))},
            {row.item: row.confidences[name] for row in record if name in row.confidences},
        )
        for name in dict.fromkeys(name for row in record for name in row.votes)
    ]
