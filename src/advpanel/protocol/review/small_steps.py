"""A small model's review: it names the line that it trusts least, and tries to break it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from advpanel.language import tr
from advpanel.protocol import replies
from advpanel.protocol.ledger import Answer, Attack
from advpanel.protocol.small_steps import SmallSteps, literally
from advpanel.protocol.speaker import SeatLost

_ROW = re.compile(r"^ *(\d+) ([+ ]) (.*\w.*)$", re.MULTILINE)
_MOST_CHOICES = 60


@dataclass
class SmallReview(SmallSteps):
    async def answer(self) -> replies.Review:
        rows = [
            (mark != "+", line.strip(), path, int(number))
            for path, view in self.request.brief.files.items()
            for number, mark, line in _ROW.findall(view)
        ]
        # A change that only deletes has no added line to choose.
        rows = [row for row in rows if not row[0]] or rows
        places = {
            line[:160].strip(): (path, at) for _, line, path, at in rows[::-1][-_MOST_CHOICES:]
        }
        if not places:
            raise SeatLost(
                tr("The change leaves no line to review. Choose a larger model with -m.")
            )
        line = await self._step("suspect", "|".join(map(literally, places)), temperature=self.heat)
        path, number = places[line]
        word, _, reason = (await self._step("judge", line=line, temperature=self.heat)).partition(
            ": "
        )
        if word == "Fine":
            claim = replies.Claim(text=reason, basis=line)
            return replies.Review(position=reason, claims=[claim], findings=[])
        finding = replies.Finding(
            file=path,
            line=number,
            quote=line,
            severity="medium",  # it cannot rate one, and its word alone should block no merge
            problem=reason,
            check=await self._reproduction(path, reason),
        )
        return replies.Review(position=reason, findings=[finding])

    async def critique(
        self, answers: Sequence[Answer], vet: Callable[[replies.Critique], None]
    ) -> replies.Critique:
        attacks = []
        for answer in answers:
            finding = next(iter(answer.findings), None)
            words = finding.problem if finding else answer.position
            reason = await self._step("attack", key=answer.label, answer=words[:400])
            target = finding.id if finding else answer.label
            attacks.append(replies.Attack(target=target, quote=words, reason=reason))
        return replies.Critique(attacks=attacks)

    async def respond(
        self, attacks: Sequence[Attack], vet: Callable[[replies.Final], None]
    ) -> replies.Final:
        """Its concession would withdraw a finding, and it concedes to anything. So it rests."""
        return replies.Final(position="")

    async def _reproduction(self, path: str, problem: str) -> replies.Check | None:
        if not (self.request.checks and self.request.reviews_code and path.endswith(".py")):
            return None
        module = path.removesuffix(".py").removeprefix("src/").replace("/", ".")
        pattern = rf"from {literally(module)} import \w+\nassert .{{1,160}}"
        try:
            code = await self._step("reproduce", pattern, tries=1, module=module, problem=problem)
        except SeatLost:
            return None
        return replies.Check(code=code, expect="Traceback")
