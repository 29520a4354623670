"""A small project with a bug in its uncommitted work, and a panel to review it."""

import json
import subprocess
import sys

import pytest
from repos import repo  # noqa: F401
from scripted import attack_ids, on_findings, python, review
from table import CLAUDE, GPT, table

import advpanel

SOUND = '''\
def total(prices):
    """The sum of every price in the basket."""
    return sum(prices)


def mean(prices):
    return sum(prices) / len(prices) if prices else 0
'''
BUGGY = SOUND.replace("return sum(prices)\n", "return sum(prices[1:])\n")
FAILS = python("from shop import total\nassert total([1, 2]) == 3", "AssertionError")
INTENT = "The sum of every price in the basket."


@pytest.fixture
def shop(repo):  # noqa: F811
    repo.commit({"shop.py": SOUND, "README.md": "Run the linter before you push.\n"})
    repo.write({"shop.py": BUGGY})
    return repo


def finding(**keys):
    return {
        "file": "shop.py",
        "line": 3,
        "quote": "return sum(prices[1:])",
        "severity": "high",
        "problem": "The first price is skipped, so total([1, 2]) gives 2.",
        "fix": "Sum them all.",
        **keys,
    }


def raises(*findings):
    return {GPT: review(*findings)}


def objects(outcome="refuted", **keys):
    return {CLAUDE: lambda text: on_findings(text, outcome, **keys)}


def responds(stance, **keys):
    def reply(text):
        response = {"stance": stance, "reason": "I read it again.", **keys}
        return json.dumps({"responses": [{"attack": k, **response} for k in attack_ids(text)]})

    return reply


def run(project, panel, *models, options=None, **target):
    target = advpanel.Target(folder=project.root, **target)
    return advpanel.review_sync(target, panel.options(*models, **options or {}))


def reviewed(project, *findings, target=None, **rounds):
    """One seat raises these findings, and the other approves."""
    script = {"answer": raises(*findings)} if findings else {}
    with table(**script | rounds) as panel:
        return run(project, panel, **target or {})


def command(*arguments, panel=None):
    seats = [word for model in (GPT, CLAUDE) if panel for word in ("-m", panel.seat(model))]
    return [sys.executable, "-m", "advpanel", *arguments, *seats]


def cli(project, *arguments, panel=None, stdin=""):
    return subprocess.run(
        command(*arguments, panel=panel),
        cwd=project.root,
        input=stdin,
        capture_output=True,
        text=True,
    )
