"""What becomes of a finding, with checks run for real in the sandbox."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from reviewing import (  # noqa: F401
    BUGGY,
    FAILS,
    INTENT,
    SOUND,
    finding,
    objects,
    repo,
    responds,
    reviewed,
    shop,
)  # fmt: skip
from scripted import on_findings, python, review, synthesis
from table import CLAUDE, GPT

# ruff: noqa: F811

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the Linux sandbox")
NODE = shutil.which("node", path="/usr/bin")
GROUNDS = "Every caller passes a header row as the first price, which must be skipped."
CRASH = {
    "line": 7,
    "quote": "return sum(prices) / len(prices)",
    "problem": "mean([]) raises ZeroDivisionError.",
    "check": python("from shop import mean\nmean([])", "ZeroDivisionError"),
}


def verdict(result):
    (only,) = result.findings
    return only.state, result.exit_code


def paste(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), "/usr/bin", "/bin"])
    shell = ["/bin/sh", "-c", command]
    return subprocess.run(shell, cwd=folder, env={"PATH": path}, capture_output=True, text=True)


def test_a_confirmed_finding_can_be_pasted_and_leaves_the_tree_alone(shop):
    def tree():
        return {path: path.read_bytes() for path in shop.root.rglob("*") if path.is_file()}

    before = tree()
    result = reviewed(shop, finding(basis=INTENT, check=FAILS, line=99), critique=objects())
    assert verdict(result) == ("confirmed", 1)
    assert tree() == before
    found = result.findings[0]
    assert (found.line, found.reproduction.basis) == (3, f"shop.py: {INTENT}")
    assert "AssertionError" in paste(found.reproduction.command, shop.root).stderr
    shop.write({"shop.py": SOUND})
    assert paste(found.reproduction.command, shop.root).returncode == 0


@pytest.mark.parametrize(
    ("basis", "state"),
    [
        ("assert total([4, 5]) == 9", "confirmed"),
        ("owed = total(basket) + shipping", "confirmed"),
        ("A total covers all prices.", "confirmed"),
        ("", "upheld"),
        ("The total is the sum of all items.", "upheld"),
        ("return sum(prices[1:])", "upheld"),
        ("def total(prices):", "upheld"),
        ("return sum(prices) / len(prices) if prices else 0", "upheld"),
        ("from shop import total", "upheld"),
        ("assert linter.runs()", "upheld"),
        ("Run the linter before you push.", "upheld"),
        ("Review this change for defects that it brings in.", "upheld"),
    ],
)
def test_a_basis_is_a_passage_that_shows_intent(shop, basis, state):
    others = {
        "test_shop.py": "from shop import total\n\ndef test():\n    assert total([4, 5]) == 9\n",
        "till.py": "def pay(basket, shipping):\n    owed = total(basket) + shipping\n",
        "test_linter.py": "assert linter.runs()\n",
        "docs.md": "A total covers all prices.\n",
    }
    shop.commit({"shop.py": SOUND, **others})
    shop.write({"shop.py": BUGGY})
    assert verdict(reviewed(shop, finding(basis=basis, check=FAILS))) == (state, 1)


@pytest.mark.parametrize(
    "check",
    [
        python("import shop\nassert False", "AssertionError"),
        python("from shop import sum_up", "ImportError"),
        python("import shopping", "ModuleNotFoundError"),
        python("def total(p): return sum(p[1:])\nassert total([1, 2]) == 3", "AssertionError"),
        python("from shop import total\nassert total([1, 2]) == 4", "AssertionError"),
        FAILS | {"expect": "IndexError"},
    ],
    ids=["bare assert", "bad name", "bad module", "retyped", "fails on the base", "not predicted"],
)
def test_a_check_that_fails_for_another_reason_confirms_nothing(shop, check):
    assert verdict(reviewed(shop, finding(basis=INTENT, check=check))) == ("upheld", 1)


def test_a_crash_is_its_own_basis_unless_it_is_documented(shop):
    crashes = SOUND.replace(" if prices else 0", "")
    shop.write({"shop.py": crashes})
    assert verdict(reviewed(shop, finding(**CRASH))) == ("confirmed", 1)
    shop.write({"README.md": "`mean` now raises ZeroDivisionError for no prices.\n"})
    assert verdict(reviewed(shop, finding(**CRASH))) == ("upheld", 1)


@pytest.mark.parametrize("basis", [INTENT, "The sum of every price", "except the first, a header"])
def test_a_change_that_rewrites_its_doc_is_not_confirmed_by_either_version(shop, basis):
    shop.write({"shop.py": BUGGY.replace("in the basket", "except the first, a header")})
    assert verdict(reviewed(shop, finding(basis=basis, check=FAILS)))[0] == "upheld"


def test_a_change_that_rewrites_its_test_is_not_confirmed_by_an_old_doc(shop):
    test = "from shop import total\n\nassert total([1, 2]) == {}\n"
    shop.commit({"shop.py": SOUND, "test_shop.py": test.format(3)})
    shop.write({"shop.py": BUGGY, "test_shop.py": test.format(2)})
    assert verdict(reviewed(shop, finding(basis=INTENT, check=FAILS)))[0] == "upheld"


def test_a_call_that_passes_does_not_clear_a_missing_error(shop):
    guard = "    if not prices:\n        raise ValueError\n    return sum(prices)\n"
    shop.commit({"shop.py": SOUND.replace("    return sum(prices)\n", guard)})
    shop.write({"shop.py": SOUND})
    raised = finding(quote="return sum(prices)", problem="total([]) no longer raises ValueError.")
    critique = objects(check=python("from shop import total\ntotal([])"))
    assert verdict(reviewed(shop, raised, critique=critique)) == ("contested", 1)


def test_new_code_is_held_to_its_own_doc(repo):
    repo.commit({"README.md": "A shop.\n"})
    repo.write({"shop.py": BUGGY})
    assert verdict(reviewed(repo, finding(basis=INTENT, check=FAILS))) == ("confirmed", 1)


@pytest.mark.parametrize(
    ("outcome", "final", "expected"),
    [
        ("refuted", responds("defend", check=FAILS), ("contested", 1)),
        ("held", responds("defend"), ("contested", 1)),
        ("refuted", responds("concede"), ("refuted", 0)),
    ],
)
def test_a_proof_can_be_contested_as_intended(shop, outcome, final, expected):
    critique = objects(outcome, intended=True, reason=GROUNDS)
    raised = finding(basis=INTENT, check=FAILS)
    assert verdict(reviewed(shop, raised, critique=critique, final=final)) == expected


def test_a_contest_as_intended_holds_for_every_seat_that_raised_it(shop):
    answer = review(finding(basis=INTENT, check=FAILS))
    result = reviewed(shop, answer=answer, critique=objects(intended=True, reason=GROUNDS))
    assert verdict(result) == ("contested", 1)


@pytest.mark.parametrize(
    "reason", ["No.", "I checked, and this is not a real problem.", "The first price is fine."]
)
def test_a_bare_denial_clears_nothing_even_when_all_give_way(shop, reason):
    result = reviewed(shop, finding(), critique=objects(reason=reason), final=responds("concede"))
    assert verdict(result) == ("contested", 1)


def test_a_finding_is_withdrawn_with_grounds_and_never_by_a_ruling(shop):
    critique = objects(reason=GROUNDS)
    withdrawn = reviewed(shop, finding(), critique=critique, final=responds("concede"))
    assert verdict(withdrawn) == ("refuted", 0)
    for decision, state in (("accepted", "contested"), ("rejected", "upheld")):
        rulings = [{"id": k, "decision": decision, "reason": "So it is."} for k in ("K1", "K2")]
        ruled = reviewed(shop, finding(), critique=critique, synthesis=synthesis(rulings=rulings))
        assert verdict(ruled) == (state, 1)


def test_a_check_of_the_case_described_refutes_an_invented_bug(shop):
    assert verdict(reviewed(shop, finding(**CRASH))) == ("refuted", 0)
    critique = objects(check=python("from shop import mean\nassert mean([]) == 0"))
    result = reviewed(shop, finding(**CRASH | {"check": None}), critique=critique)
    assert verdict(result) == ("refuted", 0)


@pytest.mark.parametrize(
    ("code", "expect"),
    [
        ("print(total([1, 2]))", "2"),
        ("assert total([1, 2]) == 2", None),
        ("assert total([1, 2]) > 0", None),
        ("assert total([0, 2]) == 2", None),
    ],
)
def test_a_check_that_passes_on_a_real_bug_does_not_clear_it(shop, code, expect):
    check = python(f"from shop import total\n{code}", expect)
    result = reviewed(shop, finding(check=check), critique=objects(check=check))
    assert verdict(result) == ("contested", 1)


def test_a_bug_first_seen_in_round_two_blocks_only_when_reproduced(shop):
    def critique(raised):
        return {
            CLAUDE: lambda text: json.dumps(json.loads(on_findings(text)) | {"findings": raised})
        }

    proved = reviewed(shop, critique=critique([finding(basis=INTENT, check=FAILS)]))
    assert verdict(proved) == ("unverified", 1)
    assert verdict(reviewed(shop, critique=critique([finding()]))) == ("unverified", 0)


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ({"quote": "return  sum( prices[1:] )", "line": "N/A"}, 3),
        ({"quote": "   3 +     return sum(prices[1:])", "file": "b/shop.py"}, 3),
        ({"quote": "-    return sum(prices)\n+    return sum(prices[1:])"}, 3),
        ({"quote": "def total(prices):\n    ...\n    return sum(prices[1:])", "file": "x.py"}, 3),
        ({"quote": "return sum(prices[2:])"}, None),
        ({"quote": "def total(prices):\n    ...\n    return sum(prices[2:])"}, None),
        ({"quote": "Review this change for defects that it brings in."}, None),
    ],
)
def test_only_a_quote_that_is_in_the_code_can_block(shop, keys, line):
    result = reviewed(shop, finding(**keys))
    assert verdict(result) == (("upheld", 1) if line else ("unverified", 0))
    assert (result.findings[0].file, result.findings[0].line) == ("shop.py", line)


def test_one_issue_is_one_entry_and_a_proof_covers_no_other_issue(shop):
    proved = finding(basis=INTENT, check=FAILS, severity="medium")
    reworded = finding(problem="Slicing leaves out the first price.")
    other = finding(problem="Generators cannot be subscripted.", severity="critical")
    result = reviewed(shop, answer={GPT: review(proved), CLAUDE: review(reworded, other)})
    assert [(f.state, f.severity, len(f.seats)) for f in result.findings] == [
        ("confirmed", "high", 2),
        ("upheld", "critical", 1),
    ]
    assert len({f.id for f in result.findings}) == 2


@pytest.mark.skipif(not NODE, reason="needs Node")
def test_a_node_project(repo, clean_environment):
    (clean_environment / "bin/node").symlink_to(NODE)
    code = "// The sum of every price.\nexports.total = (prices) => {\n  return add(prices);\n};\n"
    code = f"const add = require('add');\n\n{code}"
    repo.commit({"shop.js": code, ".gitignore": "node_modules\n"})
    add = "module.exports = (all) => all.reduce((a, b) => a + b, 0);\n"
    buggy = code.replace("add(prices)", "add(prices.slice(1))")
    repo.write({"shop.js": buggy, "node_modules/add/index.js": add})
    program = "node -e 'assert.equal(require(\"./shop\").total([1, 2]), 3)'"
    check = {"language": "shell", "code": program, "expect": "AssertionError"}
    keys = {"file": "shop.js", "quote": "prices.slice(1)", "basis": "The sum of every price."}
    result = reviewed(repo, finding(check=check, **keys))
    assert verdict(result) == ("confirmed", 1)
    assert "2 == 3" in paste(result.findings[0].reproduction.command, repo.root).stderr
