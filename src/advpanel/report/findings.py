"""How one finding is told."""

from advpanel.language import tr
from advpanel.report.blocks import Block, Code, Command, Item, Tone, optional
from advpanel.report.plain import inert
from advpanel.report.words import aside, evidence, listed, say
from advpanel.result import AuditEntry, Finding, Reproduction, Result

# A longer command is left to the full report, since part of one is of no use.
BRIEF_COMMAND = 6000
UNFOLDED_LINES = 8
MARKS = ("blocking", "dismissed", "seen_before")


def stands(finding: Finding) -> bool:
    """One that no other seat examined is unverified, and can still block."""
    return finding.blocking or finding.state not in ("refuted", "unverified")


def place(finding: Finding) -> str:
    if finding.line is None:
        return finding.file
    if finding.removed:
        # Terminals and editors would link file:line to a line of the new file.
        return tr(
            "{file}, removed from line {line} of the base", file=finding.file, line=finding.line
        )
    return f"{finding.file}:{finding.line}"


def in_detail(finding: Finding, result: Result, full: bool) -> Item:
    blocks: list[Block] = [Code(finding.quote)] if finding.quote.strip() else []
    blocks += optional(say("finding.problem"), finding.problem)
    blocks += optional(say("finding.fix"), finding.fix)
    blocks += optional(say("finding.why", state=say(f"state.{finding.state}").lower()), finding.why)
    blocks.append(Item(say("finding.seats"), listed(sorted(finding.seats))))
    if not finding.reproduction:
        # A reader wants to know why a check that was tried proved nothing.
        tried = [check for check in result.checks if check.id in finding.checks]
        blocks += [Item(aside(each.id, evidence(each.evidence)), each.why) for each in tried]
    if finding.state == "contested":
        blocks += objections(finding, result)
    if finding.reproduction:
        blocks += _reproduction(finding.reproduction, full)
    tone: Tone = "bad" if finding.blocking else "warning"
    return Item(_title(finding), place(finding), blocks, tone, spare=True)


def in_brief(finding: Finding, *, why: bool = True) -> Item:
    label = aside(place(finding), say(f"severity.{finding.severity}"), finding.id)
    return Item(label, finding.problem, optional(say("why"), finding.why) if why else ())


def _title(finding: Finding) -> str:
    words = [say(f"state.{finding.state}"), say(f"severity.{finding.severity}")]
    words += [say(f"finding.{mark}") for mark in MARKS if getattr(finding, mark)]
    return aside(listed(words), finding.id)


def objections(finding: Finding, result: Result) -> list[Item]:
    """What critics said against a finding, each with its author's reply."""
    return [
        _objection(entry)
        for entry in result.audit
        if entry.id in finding.attacks and entry.claimed != "held" and entry.state != "misquoted"
    ]


def _objection(entry: AuditEntry) -> Item:
    claimed = say(f"claimed.{entry.claimed}", critic=entry.critic)
    reply = Item("", say("finding.no_reply"))
    if entry.stance:
        reply = Item(say(f"stance.{entry.stance}", seat=entry.target), entry.response or "")
    return Item(aside(claimed, evidence(entry.evidence, entry.check)), entry.reason, [reply])


def _reproduction(reproduction: Reproduction, full: bool) -> list[Block]:
    blocks: list[Block] = [_output("reproduction.output", reproduction.output)]
    if reproduction.base_output is not None:
        blocks.append(_output("reproduction.base", reproduction.base_output))
    blocks += optional(say("reproduction.basis"), reproduction.basis)
    command = reproduction.command.strip("\n")
    if len(command) > BRIEF_COMMAND and not full:
        return [*blocks, Item(say("reproduction"), say("reproduction.long"))]
    if inert(command) != command:
        blocks.append(Item(say("reproduction.note"), say("reproduction.altered")))
    return [*blocks, Item(say("reproduction"), say("reproduction.how")), Command(command)]


def _output(key: str, output: str) -> Item:
    if not output.strip():
        return Item(say(key), say("reproduction.nothing"))
    return Item(say(key), blocks=[Code(output)], folded=output.count("\n") > UNFOLDED_LINES)
