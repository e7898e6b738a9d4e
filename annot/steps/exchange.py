"""Steps 1 and 8: collect answers from the review tool, and push work to it.

The store says what each queue should hold and the tool says what it does hold. Every call
mends the difference, so a push that was cut short, or a task that someone deleted, heals.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from annot.progress import bar
from annot.review.notes import RETURNED
from annot.review.protocol import Held, Queue, ReviewTool, Task
from annot.review.reconciling import is_edited, new_reply, read_reply
from annot.scheme.labels import Label
from annot.steps.resolve import derive_labels
from annot.store import assignments as store
from annot.store import quotes
from annot.store.assignments import Assignment, Recorded
from annot.store.people import team
from annot.store.versions import schemes, version_text
from annot.values import Reply
from annot.workspace import Workspace


@dataclass
class Exchange:
    """One command's traffic with the review tool, and a count of what moved."""

    ws: Workspace
    tool: ReviewTool
    collected: int = 0
    returned: int = 0
    pushed: int = 0
    repaired: int = 0
    _held: dict[Queue, list[Held]] = field(default_factory=dict)
    _prepared: dict[Queue, tuple[str, str]] = field(default_factory=dict)

    def collect(self) -> None:
        """Store every confirmed answer that is new or has changed, on any platform."""
        queues = self._queues()
        with bar("Collecting answers", len(queues)) as advance:
            for queue, live in queues.items():
                self._pull(queue, live)
                advance(1)

    def push(self) -> None:
        """Make each queue hold its person's open work, and little else."""
        queues = self._queues()
        with bar("Pushing work", len(queues)) as advance:
            for queue, live in queues.items():
                # Pulling again before a removal keeps an answer given since the collection.
                if queue not in self._held or self._unwanted(queue, live):
                    self._pull(queue, live)
                    live = self._queues(queue.person)[queue]
                self._remove(queue, self._unwanted(queue, live))
                self._send(queue, live)
                advance(1)

    def _queues(self, person: str | None = None) -> dict[Queue, list[Assignment]]:
        queues: dict[Queue, list[Assignment]] = {}
        with self.ws.db.connect() as db:
            for assignment in store.live_assignments(db, person):
                queue = Queue(assignment.person, assignment.job.purpose == "adjudication")
                queues.setdefault(queue, []).append(assignment)
        return queues

    def _replies(self, queue: Queue) -> dict[int, list[Recorded]]:
        with self.ws.db.connect() as db:
            return store.live_replies(db, queue.person)

    def _prepare(self, queue: Queue, live: list[Assignment]) -> Collection[str]:
        newest = max(live, key=lambda a: (a.state == "open", a.id))
        versions = (newest.scheme_version, newest.guide_version)
        if self._prepared.get(queue) == versions:
            return ()
        with self.ws.db.connect() as db:
            scheme, guide = schemes(db)[versions[0]], version_text(db, versions[1])
        self._prepared[queue] = versions
        return self.tool.prepare(queue, scheme, guide)

    def _pull(self, queue: Queue, live: list[Assignment]) -> None:
        # A queue that is prepared already is read before it moves to another scheme.
        lost = () if queue in self._prepared else self._prepare(queue, live)
        by_key = {assignment.key: assignment for assignment in live}
        with self.ws.db.connect() as db:
            stale = quotes.stale_tasks(db) & by_key.keys()
        # A note on a stale task may quote a withdrawn comment, so it is never read.
        self._held[queue] = [
            replace(held, comment="") if held.key in stale else held
            for held in self.tool.pull(queue)
            if held.key in by_key
        ]
        damaged = self._record(queue, by_key, lost)
        self._remove(queue, damaged + [held for held in self._held[queue] if held.key in stale])
        with self.ws.db.begin() as db:
            quotes.note_cleared(db, stale)

    def _record(
        self, queue: Queue, by_key: dict[str, Assignment], lost: Collection[str]
    ) -> list[Held]:
        """Store the queue's new answers, and return the other tasks that must be sent afresh."""
        replies = self._replies(queue)
        new: list[tuple[int, int | None, Reply, Label | str]] = []
        answered, damaged = set(), []
        with self.ws.db.begin() as db:
            known, partial = schemes(db), team(db)[queue.person].origin != "human"
            for held in self._held[queue]:
                assignment = by_key[held.key]
                job, earlier = assignment.job, replies[assignment.id]
                last = _last_from(earlier, held)
                outdated = last and assignment.scheme_version != self._prepared[queue][0]
                reply = new_reply(held, last.reply if last else None, lost)
                if reply and job.item.text and not outdated:
                    scheme = known[assignment.scheme_version]
                    reading = read_reply(scheme, held, job, partial=partial)
                    new.append((assignment.id, earlier[-1].id if earlier else None, reply, reading))
                    answered.add(job.item.id)
                elif is_edited(held, job) or set(lost) & set(_codes(assignment, earlier)):
                    damaged.append(held)
            store.add_answers(db, new)
            derive_labels(self.ws, db, answered)
        usable = sum(isinstance(reading, Label) for *_, reading in new)
        self.collected += usable
        self.returned += len(new) - usable
        return damaged

    def _unwanted(self, queue: Queue, live: list[Assignment]) -> list[Held]:
        """Tasks that were taken back, must be answered afresh, are doubled, or are old."""
        by_key, replies = {a.key: a for a in live}, self._replies(queue)
        with self.ws.db.connect() as db:
            if team(db)[queue.person].state == "removed":
                return self._held[queue]
        held_keys = {held.key for held in self._held[queue]}
        waiting = [a for a in live if a.state == "open"]
        # Answers stay open to correction until new work would have to queue behind them.
        new_work = any(a.key not in held_keys and a.tool_id is None for a in waiting)
        finished = not any(a.key in held_keys for a in waiting)
        unwanted, copies = [], Counter[str]()
        for held in sorted(self._held[queue], key=lambda held: not held.confirmed):
            assignment = by_key[held.key]
            last = _last_from(replies[assignment.id], held)
            answered = assignment.state == "answered"
            taken_back = assignment.state == "cancelled" or (answered and assignment.returned)
            old = answered and new_work and (assignment.round_closed or finished)
            if taken_back or old or (last and last.problem) or copies[held.key]:
                unwanted.append(held)
            else:
                copies[held.key] += 1
        return unwanted

    def _remove(self, queue: Queue, tasks: list[Held]) -> None:
        if gone := {held.tool_id for held in tasks}:
            self.tool.remove(queue, gone)
            self._held[queue] = [held for held in self._held[queue] if held.tool_id not in gone]

    def _send(self, queue: Queue, live: list[Assignment]) -> None:
        tool_ids = {held.key: held.tool_id for held in self._held[queue]}
        absent = [a for a in live if a.key not in tool_ids]
        # Keys are random, so this order mixes blind items in with the rest.
        due = sorted((a for a in absent if a.state == "open"), key=lambda a: a.key)
        if due:
            self._prepare(queue, live)
            replies = self._replies(queue)
            with self.ws.db.connect() as db:
                offered = schemes(db)[self._prepared[queue][0]].choices
            tasks = [_task(a, replies[a.id], offered) for a in due]
            tool_ids |= self.tool.push(queue, tasks)
            self.pushed += len(due)
            self.repaired += sum(a.tool_id is not None and not a.returned for a in due)
            del self._held[queue]
        with self.ws.db.begin() as db:
            moved = (a.key for a in live if tool_ids.get(a.key, a.tool_id) != a.tool_id)
            store.note_tool_ids(db, {key: tool_ids[key] for key in moved})
            store.retire(db, (a.id for a in absent if a.state != "open"))


def _last_from(replies: list[Recorded], held: Held) -> Recorded | None:
    return next((r for r in reversed(replies) if r.reply.tool_id == held.tool_id), None)


def _codes(assignment: Assignment, replies: list[Recorded]) -> tuple[str, ...]:
    """What the task should show: the person's own last reply, or else the suggestion."""
    if replies:
        return replies[-1].reply.codes
    return assignment.job.shown.codes if assignment.job.shown else ()


def _task(assignment: Assignment, replies: list[Recorded], offered: Collection[str]) -> Task:
    notes = {RETURNED: assignment.returned} if assignment.returned else {}
    codes = tuple(code for code in _codes(assignment, replies) if code in offered)
    return Task(assignment.key, assignment.job.item, codes, {**notes, **assignment.job.notes})
