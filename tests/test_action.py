"""The action's own scripts, run as a runner would run them, on a real repository."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import scripted
import yaml
from loopback import Loopback, Raw

ACTION = yaml.safe_load((Path(__file__).parent.parent / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
SYSTEM = {"PATH": os.environ["PATH"]}
LINE = "return sum(prices) / len(prices)"

pytestmark = pytest.mark.skipif(not shutil.which("jq"), reason="the action needs jq")


def run_step(name, context, folder):
    """Returns the process, and adds the step's outputs to the context."""
    step, outputs = STEPS[name], folder.parent / f"{name}.outputs"
    outputs.touch()
    variables = {
        key: re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context[match[1]], value)
        for key, value in step["env"].items()
    }
    variables |= {
        "GITHUB_OUTPUT": str(outputs),
        "GITHUB_STEP_SUMMARY": str(folder.parent / "summary"),
        "GITHUB_BASE_REF": "main",
    }
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]],
        cwd=folder, env=os.environ | SYSTEM | variables, capture_output=True, text=True,
    )  # fmt: skip
    for key, value in re.findall(r"(.+?)=(.*)", outputs.read_text()):
        context[f"steps.{name}.outputs.{key}"] = value
    return done


@pytest.fixture
def checkout(tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        subprocess.run(command, cwd=folder, env=os.environ | SYSTEM, check=True)

    folder = tmp_path / "checkout"
    folder.mkdir()
    git("init", "-q")
    for line in (f"{LINE} if prices else 0", LINE):
        (folder / "cart.py").write_text(f"def mean(prices):\n    {line}\n")
        git("add", ".")
        git("commit", "-qm", "Change the mean")
    git("update-ref", "refs/remotes/origin/main", "HEAD~")
    return folder


def review(checkout, respond, **inputs):
    installed = checkout.parent / "installed"
    (installed / "venv").mkdir(parents=True)
    (installed / "venv/bin").symlink_to(Path(sys.executable).parent)
    with Loopback(respond) as server:
        seats = "".join(f"compat:{model}@{server.url}/v1\n" for model in ("gpt-5", "claude-opus-4"))
        defaults = {name: each["default"] for name, each in ACTION["inputs"].items()}
        inputs = defaults | {"seats": seats} | inputs
        context = {f"inputs.{name}": value for name, value in inputs.items()}
        context["steps.install.outputs.folder"] = str(installed)
        done = run_step("review", context, checkout)
    assert done.returncode == 0, done.stdout + done.stderr
    token = re.match(r"::stop-commands::(\w{32})\n", done.stdout)[1]
    assert done.stdout.endswith(f"\n::{token}::\n")
    code = run_step("gate", context, checkout).returncode
    return code, (checkout.parent / "summary").read_text(), context, server.requests


def finds_the_fault(request):
    if "# Round 1:" in request.last:
        finding = {"file": "cart.py", "line": 2, "quote": LINE, "severity": "high"}
        finding |= {"problem": "mean([]) divides by zero.", "fix": "Keep the guard."}
        return json.dumps({"position": "It drops a guard.", "findings": [finding]})
    reason = "I looked for a caller that rules out an empty list, and found none."
    attacks = [
        scripted.attack("mean([]) divides by zero.", "held", reason, target=id)
        for id in re.findall(r"### Finding (\w+)", request.last)
    ]
    return json.dumps({"attacks": attacks})


def test_a_blocking_finding_fails_the_job_and_inputs_stay_text(checkout):
    focus = '-x "$(touch made)" `touch made`'
    code, summary, context, requests = review(
        checkout, finds_the_fault, focus=focus, paths="cart.py\n"
    )
    assert code == 1
    assert "1 finding blocks" in summary
    assert focus in requests[0].text
    assert not (checkout / "made").exists()
    sarif = json.loads(Path(context["steps.review.outputs.sarif"]).read_text())
    assert [result["level"] for result in sarif["runs"][0]["results"]] == ["error"]
    assert not any("${{" in step.get("run", "") for step in STEPS.values())


@pytest.mark.parametrize(("inputs", "expected"), [({}, 3), ({"base": "mian"}, 2)])
def test_a_review_that_did_not_happen_fails_the_job(checkout, inputs, expected):
    code, summary, _, _ = review(checkout, lambda request: Raw(401), **inputs)
    assert code == expected
    assert summary.startswith("**FAILED, could not review")
