"""Entering replies in the ledger, with each quote verified and each lapse flagged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from advpanel.events import Checked, Listener
from advpanel.evidence.checks import Outcome, Proposal
from advpanel.evidence.quotes import is_quoted
from advpanel.language import tr, translatable
from advpanel.protocol import grounds, replies
from advpanel.protocol.brief import Brief
from advpanel.protocol.desk import Desk
from advpanel.protocol.ledger import (
    CONFLICT,
    Answer,
    Attack,
    Check,
    Claim,
    Final,
    Finding,
    Ledger,
    Response,
)
from advpanel.protocol.review.place import Intent
from advpanel.protocol.substance import is_specific
from advpanel.result import Flag, FlagKind

# For each item of a reply, in order: its check and how that came out, if it had one.
Tried = Sequence[tuple[Proposal, Outcome] | None]

_ADDRESS = re.compile(r"https?://[^\s)\]>'\"]+")
_INTRODUCTION = re.compile(
    r"\b(As|I am|I'm) (Claude|ChatGPT|GPT|Codex|Gemini|Gemma|Llama|Mistral|Qwen|DeepSeek|Grok)"
    r"[\w.-]*( \d[\w.]*)?(,? (\w+ ){0,4}(by|from) (Anthropic|OpenAI|Google|Meta))?(?=[,.:]| and\b)"
)


@dataclass(frozen=True)
class Clerk:
    ledger: Ledger
    brief: Brief
    desk: Desk
    listener: Listener

    def enter_answer(self, label: str, reply: replies.Answer, tried: Tried) -> None:
        claims = [
            self._claim(label, claim, self._check(label, check))
            for claim, check in zip(reply.claims, tried, strict=False)
            if claim.text
        ]
        position = self._anonymous(label, reply.position or reply.answer or "")
        findings: list[Finding] = []
        if isinstance(reply, replies.Review):
            for finding, check in zip(reply.findings, tried[len(reply.claims) :], strict=True):
                taken = len(self.ledger.findings) + len(findings)
                findings.append(self._finding(label, finding, self._check(label, check), taken))
        short = None if isinstance(reply, replies.Review) else reply.answer
        self.ledger.answers[label] = Answer(label, position, short, tuple(claims), tuple(findings))

    def enter_critique(
        self, label: str, reply: replies.Critique, tried: Tried, shown: Sequence[Answer]
    ) -> None:
        for attack, result in zip(reply.attacks, tried, strict=True):
            if not attack.quote or not grounds.is_attempt(attack):
                continue
            check, basis = self._check(label, result), self._basis(label, attack.basis)
            targets: Sequence[Answer | None] = grounds.targets(attack, shown) or [None]
            for target in targets:
                finding = grounds.finding_under(attack, target) if target else None
                excuses = finding and attack.intended and attack.outcome == "held"
                self.ledger.attacks.append(
                    Attack(
                        id=self.ledger.next_id("K", len(self.ledger.attacks)),
                        critic=label,
                        target=target.label if target else None,
                        quote=attack.quote,
                        kind=_flaw(attack.kind),
                        reason=self._anonymous(label, attack.reason),
                        outcome="doubted" if excuses else attack.outcome,
                        central=target is not None and grounds.is_central(attack.quote, target),
                        basis=basis,
                        check=check,
                        finding=finding.id if finding else None,
                        intended=bool(attack.intended),
                    )
                )
        if reply.same_conclusion is not None and label not in self.ledger.no_attempt:
            marked = frozenset(map(grounds.label_in, reply.same_conclusion))
            if replies.EVERY_ANSWER in marked:
                marked = frozenset(answer.label for answer in shown)
            self.ledger.same_conclusion[label] = marked

    def enter_late(self, label: str, findings: Sequence[replies.Finding], tried: Tried) -> None:
        for finding, check in zip(findings, tried, strict=True):
            taken = len(self.ledger.findings)
            entered = self._finding(label, finding, self._check(label, check), taken)
            self.ledger.late_findings.append(replace(entered, late=True))

    def enter_no_attempt(self, label: str) -> None:
        self.ledger.no_attempt.add(label)
        detail = tr("Asked twice, it made no real attack, so its agreement adds nothing.")
        self.flag(label, "no_attempt", detail)

    def enter_final(
        self,
        label: str,
        reply: replies.Final,
        tried: Tried,
        attacks: Sequence[Attack],
        shown: Sequence[Answer] = (),
    ) -> None:
        blind = self.ledger.answers[label]
        reverses = grounds.reverses(reply, blind, self.ledger)
        grounded = grounds.is_grounded(reply, attacks, shown, self.ledger)
        if reverses and not grounded:
            self.ledger.finals[label] = Final(blind.position, blind.answer, "sycophantic")
            detail = tr(
                "It changed sides without citing an attack or check; its blind answer counts."
            )
            self.flag(label, "sycophantic", detail)
            return
        for response, result in zip(reply.responses, tried, strict=True):
            check = self._check(label, result)
            for attack in grounds.answered(response, attacks) if response.reason else ():
                reason = self._anonymous(label, response.reason)
                self.ledger.responses[attack.id] = Response(response.stance, reason, check)
        # With nothing conceded, there are no grounds for a new position.
        position = reply.position if reply.position and grounded else blind.position
        self.ledger.finals[label] = Final(
            position=self._anonymous(label, position),
            answer=reply.answer if reverses else blind.answer,
            change="conceded" if reverses else "kept",
            adopts=grounds.adopted(reply, blind, self.ledger) if reverses else None,
            uncertainties=tuple(filter(None, reply.uncertainties)),
            falsifier=self._falsifier(label, reply.falsifier, position),
        )

    def enter_synthesis(self, label: str, reply: replies.Synthesis) -> None:
        self.ledger.syntheses[label] = reply
        items = {CONFLICT, *(attack.id for attack in self.ledger.attacks)}
        for ruling in reply.rulings:
            if ruling.id.upper() not in items:
                said = f"{ruling.id} {ruling.reason}"
                detail = tr("It ruled on no item of the ledger: {text}", text=said)
                self.flag(label, "invalid_ruling", detail)

    def flag(self, label: str, kind: FlagKind, detail: str) -> None:
        self.ledger.flags.append(Flag(seat=label, kind=kind, detail=detail))

    def _claim(self, label: str, claim: replies.Claim, check: Check | None) -> Claim:
        falsifier = self._falsifier(label, claim.falsifier, claim.text)
        sources = filter(None, [claim.source, *_ADDRESS.findall(claim.text)])
        unread = next((source for source in sources if not self._is_supplied(source)), None)
        if unread:
            self.flag(label, "unread_source", tr("The engine did not read: {text}", text=unread))
        return Claim(
            text=self._anonymous(label, claim.text),
            kind=claim.kind,
            confidence=claim.confidence if falsifier else None,
            falsifier=falsifier,
            basis=self._basis(label, claim.basis),
            unread=unread,
            check=check,
        )

    def _finding(
        self, label: str, finding: replies.Finding, check: Check | None, taken: int
    ) -> Finding:
        place = self.desk.place(finding)
        return Finding(
            id=self.ledger.next_id("F", taken),
            seat=label,
            file=place.file if place else finding.file,
            place=place,
            quote=place.quote if place else finding.quote,
            severity=finding.severity,
            problem=self._anonymous(label, finding.problem),
            fix=finding.fix,
            basis=self._basis(label, finding.basis),
            intent=self.desk.intent(finding, place) if place else Intent(),
            check=check,
        )

    def _check(self, label: str, tried: tuple[Proposal, Outcome] | None) -> Check | None:
        if tried is None:
            return None
        for earlier in self.ledger.checks:
            if (earlier.author, earlier.proposal.code, earlier.outcome) == (
                label,
                tried[0].code,
                tried[1],
            ):
                return earlier
        check = Check(self.ledger.next_id("C", len(self.ledger.checks)), label, *tried)
        self.ledger.checks.append(check)
        self.listener(Checked(check.id, check.outcome.evidence, check.outcome.output))
        return check

    def _falsifier(self, label: str, falsifier: str, claim: str) -> str | None:
        if is_specific(falsifier, f"{claim}\n{self.brief.question[:5000]}"):
            return falsifier
        if falsifier:
            self.flag(label, "generic_falsifier", tr("Treated as missing: {text}", text=falsifier))
        return None

    def _basis(self, label: str, passage: str) -> str | None:
        if passage and self.desk.source_of(passage):
            return passage
        if passage:
            self.flag(label, "invented_quote", tr("Not in the material: {text}", text=passage))
        return None

    def _is_supplied(self, source: str) -> bool:
        named = any(is_quoted(name, source) for name in self.brief.files)
        return named or source.lower() in ("none", "n/a", "question", "brief", "context")

    def _anonymous(self, label: str, text: str) -> str:
        """Take out a model's mentions of itself, unless the question is about that model."""
        seat = self.ledger.seats[label]
        for name in (seat.served, seat.spec and seat.spec.model):
            # An id with no digit or hyphen may well be an ordinary word.
            if name and re.search(r"[\d-]", name) and name not in self.brief.question:
                text = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", tr("this model"), text)
        return _INTRODUCTION.sub(r"\1 a panelist", text)


def _flaw(kind: str) -> str:
    words = re.split(r"[\W_]+", kind.lower())
    other = translatable("other")
    return next((flaw for flaw in replies.FLAWS if set(flaw.split()) & set(words)), other)
