"""Recorded output of the real CLIs: KIND/CASE.{stdout,stderr,rc} in ADVPANEL_TEST_CLI_SAMPLES."""

import os
from pathlib import Path

import pytest
from fakes import fake_program
from test_agent_seats import ask, verdict

from advpanel.seats.base import Failure

FOLDER = os.environ.get("ADVPANEL_TEST_CLI_SAMPLES")
SAMPLES = sorted(Path(FOLDER).glob("*/*.rc")) if FOLDER else []
PONG, PART = ("stop", "PONG"), "Part 1 of the ans"

# An outcome, and the cases that must give it. KIND/CASE overrides a bare CASE.
CASES = {
    PONG: "ok ok_default ok_stream nested resume fallback_default schema_ignored text_mode "
    "model_swapped model_swapped_stream gemini/leading_slash "
    "claude/stdin_open_argv gemini/stdin_open_argv",
    ("stop", '{"verdict":"yes"}'): "schema",
    ("stop", ""): "empty",
    ("stop", "FIRST HALF SECOND HALF"): "truncated_then_continued_stream",
    # These two recordings hold no sign of the cut. A seat asks for the output that does.
    ("stop", "SECOND HALF"): "truncated_then_continued",
    ("stop", PART): "gemini/truncated",
    ("length", PART): "truncated",
    ("length", ""): "claude/truncated",
    ("refusal", ""): "refusal",
    "auth": "401 not_logged_in bare_with_login no_auth_type oauth_logged_out "
    "auth_status_logged_out login_status_logged_out",
    "quota": "quota usage_limit usage_limit_subscription",
    "rate_limit": "429 claude/usage_limit",  # with an API key, the two read alike
    "server": "500 500_retries1_stream 500_attempts2 overloaded",
    "model": "unknown_model unknown_model_local",
    "context": "context_too_long prompt_over_1m_chars",
    "connection": "stream_cut stream_cut_stream server_down server_down_bounded",
    "launch": "unknown_feature unknown_key unknown_agent not_git_repo untrusted_folder",
    "unusable": "leading_slash empty_prompt resume_unknown stdin_open stdin_open_argv",
}
EXPECTED = {case: outcome for outcome, cases in CASES.items() for case in cases.split()}
REROUTED = {"claude/model_swapped_stream", "codex/model_swapped"}
REROUTED |= {"gemini/model_swapped", "gemini/model_swapped_stream"}


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_sample_is_classed_rightly(sample):
    kind, name = sample.parent.name, f"{sample.parent.name}/{sample.stem}"
    streams = {s: sample.with_suffix(f".{s}") for s in ("stdout", "stderr")}
    recorded = {s: path.read_bytes() for s, path in streams.items() if path.exists()}
    code = sample.read_text().strip()
    fake_program(kind, **recorded, exit_code=137 if code.startswith("timeout") else int(code))
    outcome = ask(kind)
    assert verdict(outcome) == (EXPECTED.get(name) or EXPECTED[sample.stem])
    if isinstance(outcome, Failure):
        assert outcome.detail
        assert outcome.remedy
    elif name in REROUTED:
        assert outcome.served == "mock-other-model"
