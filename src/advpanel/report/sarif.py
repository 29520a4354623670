"""Writes a run as SARIF 2.1.0, for code scanning."""

import re
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from advpanel.report import findings, frame
from advpanel.report.blocks import Outline
from advpanel.report.markdown import write_markdown
from advpanel.report.plain import inert, inert_json
from advpanel.report.review import is_whole
from advpanel.report.words import aside, listed, say
from advpanel.result import Finding, Result

Json = dict[str, Any]

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
# One rule for every finding, since an alert would be closed and reopened if its rule changed.
RULE = "finding"
PROPERTIES = {"state", "severity", "blocking", "evidence", "reproduction"}
# A viewer reads "[text](target)" in a plain message as a link.
_LINK_MARKUP = re.compile(r"[\\\[\]]")


def write_sarif(result: Result) -> str:
    rule = {"id": RULE, "shortDescription": {"text": say("sarif.rule")}}
    invocation = {
        "executionSuccessful": is_whole(result),
        "exitCode": result.exit_code,
        "toolExecutionNotifications": _notifications(result),
    }
    run = {
        "tool": {"driver": {"name": "advpanel", "version": version("advpanel"), "rules": [rule]}},
        "invocations": [invocation],
        "properties": {"run": result.id, "status": result.status},
    }
    # Code scanning raises an alert for each result, so only what stands is one.
    standing = [each for each in result.findings if findings.stands(each)]
    # An empty list says that nothing was found, and no list that the tool could not tell.
    if standing or is_whole(result) or not result.review:
        run["results"] = [_result(finding, result) for finding in standing]
    return inert_json({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]})


def _result(finding: Finding, result: Result) -> Json:
    standing = listed([say(f"state.{finding.state}"), say(f"severity.{finding.severity}")])
    text = f"{aside(standing, finding.id)}: {finding.problem}\n{say('finding.fix')}: {finding.fix}"
    detail = write_markdown(Outline(None, [findings.in_detail(finding, result, full=True)], ()))
    location = _location(finding.file)
    if finding.removed:
        text = f"{findings.place(finding)}\n{text}"
    elif finding.line:
        region = {"startLine": finding.line, "snippet": {"text": finding.quote}}
        location["physicalLocation"]["region"] = region
    minor = "note" if finding.severity == "low" else "warning"
    return {
        "ruleId": RULE,
        "level": "error" if finding.blocking else minor,
        "message": _message(text) | {"markdown": _no_placeholders(detail)},
        "locations": [location],
        "partialFingerprints": {"advpanelFinding/v1": finding.id},
        "suppressions": [{"kind": "external", "status": "accepted"}] if finding.dismissed else [],
        "properties": finding.model_dump(include=PROPERTIES),
    }


def _notifications(result: Result) -> list[Json]:
    notes: list[Json] = []
    if alert := frame.alert(result):
        level = "warning" if is_whole(result) else "error"
        notes.append({"level": level, "message": _message(f"{alert.label}: {alert.text}")})
    for skipped in result.review.skipped if result.review else ():
        message = _message(f"{say('skipped')} {skipped.path}: {skipped.reason}")
        level = "error" if skipped.source else "note"
        notes.append({"level": level, "message": message, "locations": [_location(skipped.path)]})
    return notes + [{"level": "warning", "message": _message(text)} for text in result.notices]


def _location(path: str) -> Json:
    return {"physicalLocation": {"artifactLocation": {"uri": quote(path, errors="replace")}}}


def _message(text: str) -> Json:
    return {"text": _no_placeholders(_LINK_MARKUP.sub(r"\\\g<0>", inert(text)))}


def _no_placeholders(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
