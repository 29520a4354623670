"""What the engine does with the material for the seats: run checks, look things up, verify quotes.

Whatever depends on the user's disk is journalled, so a replay sees what the run saw.
"""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from advpanel.evidence.checks import Outcome, Proposal, run_check
from advpanel.evidence.quotes import is_quoted
from advpanel.evidence.runs import CannotRun, Runs
from advpanel.evidence.subject import find_subject
from advpanel.language import tr
from advpanel.protocol import replies
from advpanel.protocol.calls import Calls
from advpanel.protocol.preparation import smallest_seat, without_verdicts
from advpanel.protocol.request import Request
from advpanel.protocol.review.place import Intent, Place, find
from advpanel.protocol.review.proof import ReviewOutcome
from advpanel.record import Record

if TYPE_CHECKING:
    from advpanel.evidence.reproduction import Workbench
    from advpanel.material.library import Library

# A seat with a small context gets shorter answers to its lookups.
_LOOKUPS_THAT_FIT = 16


class _Text(Record):
    text: str | None


class _Placed(Record):
    place: Place | None


class Desk:
    def __init__(self, request: Request, calls: Calls) -> None:
        self._request, self._calls = request, calls
        brief = request.brief
        self._change = request.review.change if request.review else None
        follows = request.follows is not None
        self._context = without_verdicts(brief.context) if follows else brief.context
        self.subject = find_subject(brief.question, self._context, brief.files, follows=follows)
        self._workbench: Workbench | None = None

    async def close(self) -> None:
        if self._workbench:
            await self._workbench.close()

    async def run_check(self, check: Proposal) -> Outcome:
        """In a review of code, a check is `about` the file that it has to run."""
        if not self._request.checks:
            return Outcome("not_run", tr("They were turned off."))
        if self._request.reviews_code:
            return await self._reproduce(check)
        return await run_check(
            check, Runs(self.subject, partial(self._calls.execute, self.subject.files))
        )

    def look_up(self, lookup: replies.Lookup) -> str:
        def look() -> _Text:
            if lookup.search:
                return _Text(text=self._library.search(lookup.search))
            first = lookup.first_line or 1
            return _Text(text=self._library.read(lookup.read, first, lookup.last_line))

        return self._calls.remember("lookup", lookup.model_dump(), _Text, look).text or ""

    def source_of(self, quote: str) -> str | None:
        """The part of the material, or of the project, that really holds these words."""
        brief = self._request.brief
        if is_quoted(quote, brief.question) or is_quoted(quote, self._context):
            return "the brief"
        found = self._calls.remember(
            "source", quote, _Text, lambda: _Text(text=self._library.locate(quote))
        )
        return found.text

    def place(self, finding: replies.Finding) -> Place | None:
        key = [finding.file, finding.line, finding.quote]
        return self._calls.remember("place", key, _Placed, partial(self._place, finding)).place

    def intent(self, finding: replies.Finding, place: Place) -> Intent:
        from advpanel.protocol.review.intent import read_intent

        assert self._change
        read = partial(read_intent, finding, place, self._library, self._change)
        return self._calls.remember("intent", finding.model_dump(), Intent, read)

    def _place(self, finding: replies.Finding) -> _Placed:
        """The named file is tried first, as it is and then as it was, and then the others."""
        assert self._change
        changed, name = self._change.files, finding.file
        named = [f for f in changed if f.path == name]
        own = None if named else self._library.text_of(name)
        if not named:
            named = [
                f for f in changed if name.endswith(f"/{f.path}") and f.text == (own or f.text)
            ]
            named += [f for f in changed if f.path.endswith(f"/{name}") and own is None]
        texts = [(f.path, f.text, False) for f in named]
        texts += [(f.path, f.base_text, True) for f in named]
        texts += [] if named else [(name, own, False)]
        texts += [(f.path, f.text, False) for f in changed]
        texts += [(f.path, f.base_text, True) for f in changed]
        for path, text, removed in texts:
            if text and (found := find(path, text, finding.quote, finding.line)):
                return _Placed(place=found.model_copy(update={"removed": removed}))
        return _Placed(place=None)

    @cached_property
    def _library(self) -> "Library":
        from advpanel.material.library import MOST_CHARACTERS, Library

        _, room = smallest_seat(self._request.roster)
        most = min(MOST_CHARACTERS, room // _LOOKUPS_THAT_FIT)
        return Library(self._request.brief.files, self._change, most)

    async def _reproduce(self, check: Proposal) -> Outcome:
        from advpanel.evidence.reproduction import Reproduced, Workbench

        async def run() -> Reproduced:
            assert self._change
            sandbox = await self._calls.sandbox()
            self._workbench = self._workbench or Workbench(self._change, sandbox)
            return await self._workbench.run(check, check.about)

        try:
            key = [check.language, check.code, check.expect, check.about]
            done = await self._calls.once("reproduction", key, Reproduced, run)
        except CannotRun as error:
            return Outcome("not_run", str(error))
        return ReviewOutcome(
            done.evidence, done.why, done.output, done.as_predicted, done.runtime, reproduced=done
        )
