"""What this machine offers a panel, what is wrong, and how to put it right."""

import asyncio
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from typing import Literal

from advpanel import paths
from advpanel.config import AGENT_CLIS, Config
from advpanel.errors import JournalError, UsageError
from advpanel.evidence.sandbox import NoSandbox, find_sandbox
from advpanel.journal import Journal
from advpanel.options import Options
from advpanel.plan import Plan, describe_panel, plan
from advpanel.record import Record
from advpanel.report.plain import inert_line
from advpanel.seats import agents, discovery, hub
from advpanel.seats.backends import open_backend
from advpanel.seats.base import Failure, Kind, Message, Prompt, SeatSpec
from advpanel.seats.families import default_models
from advpanel.seats.roster import Roster, choose_roster
from advpanel.seats.spec import KEY_VARIABLES, backend_fields, parse_seat

Section = Literal["settings", "agents", "apis", "checks", "panel", "ping"]
State = Literal["ok", "absent", "problem"]

_HEADINGS: dict[Section, str] = {
    "settings": "Settings",
    "agents": "Agent CLIs",
    "apis": "APIs and local models",
    "checks": "Checks",
    "panel": "Panel",
    "ping": "Ping",
}
_PING = Prompt(system="Be brief.", messages=(Message("user", "Reply with the word: ready"),))
_PING_SECONDS = 120


class Finding(Record):
    section: Section
    name: str
    state: State
    detail: str
    fix: str = ""


class Checkup(Record):
    findings: tuple[Finding, ...]
    plan: Plan | None  # None where no panel can sit

    @property
    def exit_code(self) -> int:
        """Only what would stop or weaken this panel counts, not a backend that it does not use."""
        if self.plan is None:
            return 2
        troubled = {finding.section for finding in self.findings if finding.state == "problem"}
        return 3 if troubled & {"panel", "ping"} else 0


async def examine(options: Options, config: Config, *, ping: bool = False) -> Checkup:
    """Look at everything. No model is called unless `ping` asks, and none is ever downloaded."""
    *clis, ollama, sandbox = await asyncio.gather(
        *(_agent_backend(kind, config) for kind in AGENT_CLIS), _ollama(config), _sandbox()
    )
    keys = [_offer(discovery.key(kind, config)) for kind in KEY_VARIABLES]
    embedded = _embedded(default_models("local")[0])
    findings = [*_settings(config), *clis, *keys, ollama, embedded, sandbox]
    try:
        roster = await choose_roster(options, config)
    except UsageError as error:
        refusal = Finding(section="panel", name="panel", state="problem", detail=str(error))
        return Checkup(findings=(*findings, refusal), plan=None)
    findings += await _unready(_called(roster))
    if ping:
        findings += await asyncio.gather(*map(_ping, _called(roster)))
    return Checkup(findings=tuple(findings), plan=plan(roster, options, 0))


def describe(checkup: Checkup) -> str:
    """The checkup as lines that are safe to print."""
    width = max(len(inert_line(finding.name)) for finding in checkup.findings)
    blocks = []
    for section, findings in groupby(checkup.findings, key=lambda finding: finding.section):
        lines = [_HEADINGS[section]]
        for finding in findings:
            lead = f"  {finding.state:<8} {inert_line(finding.name):<{width}}  "
            lines.append(lead + inert_line(finding.detail))
            if finding.fix:
                lines.append(" " * len(lead) + inert_line(finding.fix))
        blocks.append("\n".join(lines))
    if checkup.plan:
        panel = describe_panel(checkup.plan).replace("\n", "\n  ")
        blocks.append(f"The panel that would sit\n  {panel}")
    return "\n\n".join(blocks)


def _history() -> Finding:
    try:
        with closing(Journal()) as journal:
            journal.require_room()
    except JournalError as error:
        fix = "Put that right, or set ADVPANEL_HOME to another folder."
        return Finding(
            section="settings", name="history", state="problem", detail=str(error), fix=fix
        )
    folder = str(paths.history_folder())
    return Finding(section="settings", name="history", state="ok", detail=folder)


def _settings(config: Config) -> Iterable[Finding]:
    detail = str(config.file or f"no file at {paths.config_file()}; none is needed")
    state: State = "ok" if config.file else "absent"
    yield Finding(section="settings", name="config", state=state, detail=detail)
    yield _history()
    for name, named in config.seats.items():
        try:
            parse_seat(name, config)
        except UsageError as error:
            yield Finding(section="settings", name=name, state="problem", detail=str(error))
        else:
            yield Finding(section="settings", name=name, state="ok", detail=named.seat)


async def _agent_backend(kind: Kind, config: Config) -> Finding:
    if kind == "opencode":  # not a whole seat without a model
        return await _agent(SeatSpec(name=kind, kind=kind, **backend_fields(kind, config)))
    try:
        return await _agent(parse_seat(kind, config))
    except UsageError as error:
        return Finding(section="agents", name=kind, state="problem", detail=str(error))


async def _agent(spec: SeatSpec) -> Finding:
    found = await agents.inspect(spec)
    if spec.kind == "opencode" and spec.model is None and found.version:
        found = replace(found, detail="sits only when named: -m opencode:PROVIDER/MODEL", fix="")
    state: State = "problem" if found.fix else "ok"
    if found.path is None and not spec.command:
        state = "absent"
    detail = ", ".join(filter(None, (found.path, found.version, found.detail)))
    return Finding(section="agents", name=spec.name, state=state, detail=detail, fix=found.fix)


async def _unready(specs: Iterable[SeatSpec]) -> list[Finding]:
    found = await asyncio.gather(*(_agent(spec) for spec in specs if spec.kind in AGENT_CLIS))
    return [each.model_copy(update={"section": "panel"}) for each in found if each.state != "ok"]


async def _ollama(config: Config) -> Finding:
    return _offer(await discovery.ollama(config))


def _offer(offer: discovery.Offer) -> Finding:
    state: State = "ok" if offer.candidates else "problem" if offer.broken else "absent"
    return Finding(section="apis", name=offer.kind, state=state, detail=offer.detail, fix=offer.fix)


def _embedded(model: str) -> Finding:
    if hub.is_downloaded(model):
        return Finding(section="apis", name="local", state="ok", detail=f"{model} is downloaded")
    return Finding(
        section="apis",
        name="local",
        state="absent",
        detail=f"{model} is not downloaded",
        fix="The first run that seats it downloads it.",
    )


async def _sandbox() -> Finding:
    found = await find_sandbox()
    if isinstance(found, NoSandbox):
        return Finding(
            section="checks", name="sandbox", state="problem", detail=found.reason, fix=found.fix
        )
    return Finding(section="checks", name="sandbox", state="ok", detail=found.runtime)


def _called(roster: Roster) -> list[SeatSpec]:
    specs = filter(None, (*roster.seats, *roster.critics, roster.facilitator))
    return list(dict.fromkeys(specs))


async def _ping(spec: SeatSpec) -> Finding:
    def finding(state: State, detail: str, fix: str = "") -> Finding:
        return Finding(section="ping", name=spec.name, state=state, detail=detail, fix=fix)

    if spec.kind == "local":  # opened by its folder, so that no newer revision is fetched
        if (folder := hub.downloaded_folder(spec.model or "")) is None:
            return finding("absent", "not asked, since it is not downloaded")
        spec = spec.model_copy(update={"model": str(folder)})
    backend = open_backend(spec, lambda event: None)
    try:
        reply = await asyncio.wait_for(backend.complete(_PING), _PING_SECONDS)
    except TimeoutError:
        return finding("problem", f"no reply within {_PING_SECONDS} s")
    finally:
        await backend.close()
    if isinstance(reply, Failure):
        return finding("problem", f"{reply.cause}: {reply.detail}", reply.remedy)
    if not reply.text.strip():
        return finding("problem", "sent an empty reply")
    return finding("ok", f"{reply.served} replied" if reply.served else "replied, naming no model")
