"""What the panels share, and what keeps them in step: an edit is costed at once, and heard as soon as may be."""

import asyncio
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from nicegui import background_tasks, ui

from ...cost.estimate import Estimate
from ...errors import FlowbssError
from ...graph.pipeline import INPUT
from ...registry import blame
from ...views.panel import within
from ..draft import Draft
from ..room import Source
from ..session import Budget, Session, Try
from ..takes import Overtaken, Take
from .appraisal import Appraisal, appraise, cost_of
from .widgets import refusals

T = TypeVar("T")
MOST_TRIES = 100  # the oldest make way
_THINKER = ThreadPoolExecutor(1)  # one for all tabs, since Graphviz is not safe in threads


async def aside(work: Callable[..., T], *arguments: Any) -> T:
    """Checks, costs or draws, off the event loop."""
    return await asyncio.wrap_future(_THINKER.submit(copy_context().run, work, *arguments))


class Listeners(list[Callable[[], Any]]):
    def __call__(self) -> None:
        for listener in self:
            listener()


@dataclass(frozen=True, eq=False)
class Heard:
    """A take, and what it is of: the text, the source, and whether it streamed."""

    take: Take
    of: tuple[str, Source, bool]


class Bench:
    def __init__(self, session: Session) -> None:
        self.session, self.client = session, ui.context.client
        self.appraisal = self.drawn = Appraisal(self.draft)  # the newest, and the newest with a picture
        self.last_cost: Estimate | None = None
        self.heard: Heard | None = None
        self.pinned: Heard | None = None
        self.chosen, self.opened = "", list[str]()
        self.running, self.status, self.done = True, "costing", 0.0
        self.failure = ""  # why the newest draft has no take
        self.settling = Listeners()  # before an edit: hand in what was typed
        self.edited, self.costed, self.chose = Listeners(), Listeners(), Listeners()
        self.moved, self.stepped, self.sounded, self.tried = (Listeners() for _ in range(4))
        self._round = self._drawing = 0  # work of an earlier one is dropped
        self._taking = 0  # runs under way

    @property
    def draft(self) -> Draft:
        return self.session.history.now

    @property
    def current(self) -> bool:
        """Whether what is heard is of what is shown."""
        return bool(self.heard and self.heard.of == self._conditions(self.draft.text))

    def _conditions(self, text: str) -> tuple[str, Source, bool]:
        return text, self.session.source, self.session.budget.stream

    def edit(self, change: Callable[[Draft], Draft]) -> None:
        self.settling()
        with refusals():
            self.push(change(self.draft))

    def push(self, draft: Draft) -> None:
        if draft.text != self.draft.text:
            self.session.history.push(draft)
            self.refresh()

    def undo(self) -> None:
        self.settling()
        if self.session.history.can_undo:
            self.session.history.undo()
            self.refresh()

    def redo(self) -> None:
        self.settling()
        if self.session.history.can_redo:
            self.session.history.redo()
            self.refresh()

    def choose(self, id: str) -> None:
        self.chosen = id
        self.chose()

    def holds_nodes(self, id: str) -> bool:
        panel = self.drawn.panel
        return bool(panel and id in (*panel.nested, *panel.evidence.values()))

    def unfold(self, id: str) -> None:
        if self.holds_nodes(id) and id not in self.opened:
            self.opened, self.chosen = [*self.opened, id], id
            background_tasks.create(self._appraise())

    def fold(self, id: str) -> None:
        self.opened, self.chosen = [each for each in self.opened if not within(each, id)], id
        background_tasks.create(self._appraise())

    def hear(self, source: Source) -> None:
        """The tries keep their place in load, but their quality was that of another sound."""
        if source != self.session.source:
            self.session.source = source
            self._forget(quality=None)
            self.refresh()
        self.moved()

    def judge_by(self, budget: Budget) -> None:
        before, self.session.budget = self.session.budget, budget
        if budget.stream != before.stream:
            self._forget(quality=None, load=None)
        elif budget.profile != before.profile:
            self._forget(load=None)
        self.refresh()

    def pin(self, pinned: bool) -> None:
        self.pinned = self.heard if pinned else None
        text = self.pinned.of[0] if self.pinned else None
        self.session.pinned = next((each for each in self.session.tries if each.text == text), None)
        self._keep()
        self.sounded()
        self.tried()

    def _forget(self, **figures: None) -> None:
        self.session.tries = [replace(each, **figures) for each in self.session.tries]  # type: ignore[arg-type]
        self.session.pinned = self.session.pinned and replace(self.session.pinned, **figures)  # type: ignore[arg-type]

    def _note(self, text: str, **figures: Any) -> None:
        session = self.session
        tries = {each.text: each for each in session.tries}
        tries[text] = replace(tries.get(text, Try(text, None, None)), **figures)
        session.tries = list(tries.values())[-MOST_TRIES:]
        if session.pinned and session.pinned.text == text:
            session.pinned = tries[text]

    def _keep(self) -> None:
        with self.client, refusals():
            self.session.keep()

    def refresh(self) -> None:
        self._round += 1
        self._keep()
        self.edited()
        self.failure = ""
        self._step("costing")
        background_tasks.create(self._follow(self._round))

    async def _appraise(self) -> None:
        self._drawing += 1
        mine, asked = self._drawing, (self.draft, self.session.budget, tuple(self.opened))
        appraisal = await aside(lambda: appraise(*asked) if mine == self._drawing else None)
        if not appraisal or mine != self._drawing or self.client.is_deleted:
            return
        self.appraisal, self.last_cost = appraisal, appraisal.cost or self.last_cost
        if panel := appraisal.panel:
            self.drawn = appraisal
            if self.chosen in panel.opened:
                inner = [id for id in panel.boxes if within(id, self.chosen)]
                self.chosen = max(inner, key=lambda id: panel.total("operations", id), default="")
            if self.chosen not in (INPUT.node, *panel.specs):
                self.chosen = panel.holder(panel.cost.hotspot)
        self.costed()

    def _step(self, status: str, done: float = 0, running: bool = True) -> None:
        self.running, self.status, self.done = running, status, done
        if not self.client.is_deleted:
            self.stepped()

    def cancel(self) -> None:
        self._round += 1
        self.session.runner.cancel()
        self._finish("The run was cancelled.")

    def _finish(self, failure: str) -> None:
        self.failure = failure
        self._step("", running=False)
        self.sounded()
        self.tried()

    async def _follow(self, round: int) -> None:
        failure = ""
        try:
            await self._appraise()
            if round == self._round:
                await self._listen(round)
        except Overtaken:
            return
        except FlowbssError as error:
            failure = str(error)
        except Exception as error:  # as from a user's node. The page must not seem to run for ever
            traceback.print_exception(error)
            failure = blame(error) or f"It failed with {type(error).__name__}. The terminal shows where."
        if round == self._round and not self.client.is_deleted:
            self._finish(failure)
            await self._cost_tries(round)

    async def _listen(self, round: int) -> None:
        """The draft, and then the pinned one if it has not yet heard this source."""
        draft, pinned = self.draft, self.session.pinned
        if (draft.faults or self.current) and self._taking:
            self.session.runner.cancel()  # nobody waits for that run any more
        if draft.faults:
            raise FlowbssError("The graph has faults.")
        if not self.current:
            self.heard = await self._take(draft, round)
            cost = self.appraisal.cost
            self._note(draft.text, load=cost.load if cost and self.appraisal.draft is draft else None)
        assert self.heard
        self._note(draft.text, quality=self.heard.take.quality)
        if pinned and not (self.pinned and self.pinned.of == self._conditions(pinned.text)):
            self.pinned = None
            self.sounded()
            with suppress(FlowbssError):  # it may not suit this source, and then has no tracks
                same = pinned.text == draft.text
                heard = self.heard if same else await self._take(draft.with_text(pinned.text), round)
                self.pinned = heard if self.session.pinned else None
        if self.pinned:
            self._note(self.pinned.of[0], quality=self.pinned.take.quality)

    async def _take(self, draft: Draft, round: int) -> Heard:
        if round != self._round:
            raise Overtaken
        _, source, stream = conditions = self._conditions(draft.text)

        def progress(what: str, done: float) -> None:
            if round == self._round:
                self._step(what, done)

        progress("running", 0)
        self._taking += 1
        try:
            take = await self.session.runner.run(draft, source, progress, stream)
        finally:
            self._taking -= 1
        if round != self._round or self.client.is_deleted:
            raise Overtaken
        return Heard(take, conditions)

    async def _cost_tries(self, round: int) -> None:
        """Those whose load was for another device."""
        for text in [each.text for each in self.session.tries if each.load is None]:
            with suppress(FlowbssError):
                cost = await aside(cost_of, self.draft.with_text(text), self.session.budget)
                if round != self._round or self.client.is_deleted:
                    return
                self._note(text, load=cost.load)
                self.tried()
        self._keep()
