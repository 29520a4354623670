"""Checks run for real, on small projects that each test writes."""

import asyncio
import shutil
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest
from test_sandbox import mechanism, sandbox, scratch  # noqa: F401

from advpanel.evidence.checks import Proposal
from advpanel.evidence.reproduction import Workbench
from advpanel.material.change import Change, Reviewed

# ruff: noqa: F811

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tests the Linux mechanisms")
NODE = shutil.which("node", path="/usr/bin")
needs_node = pytest.mark.skipif(not NODE, reason="needs Node")

BASE = """
def total(prices):
    return sum(prices)

def mean(prices):
    return sum(prices) / len(prices) if prices else 0
"""
SHOP = """
import os

def total(prices):
    return sum(prices[1:])

def mean(prices):
    return sum(prices) / len(prices)

def share(amount: int, people: int):
    if people < 0:
        raise ValueError("negative")
    return amount // people

def initial(name):
    return name.upper()[0]

def token():
    return os.environ["SHOP_TOKEN"]

def save():
    try:
        open("saved", "w").close()
    except OSError:
        return False
    return True
"""
BASE_JS = """
exports.total = (prices) => prices.reduce((a, b) => a + b, 0);
exports.name = (user) => (user ? user.name : "");
"""
SHOP_JS = """
exports.total = (prices) => prices.slice(1).reduce((a, b) => a + b, 0);
exports.name = (user) => user.name;
exports.half = (n) => {
  if (n < 0) throw new RangeError("negative");
  return n / 3;
};
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def changed(root, path, text, base_text, others=None):
    if root:
        write(root, {path: text, **(others or {})})
    file = Reviewed(path=path, text=text, base_text=base_text, diff="")
    return Change(kind="change", target="a test", root=root and str(root), files=(file,))


@pytest.fixture
def root(tmp_path):
    return tmp_path / "my project"


@pytest.fixture
def shop(root):
    others = {"other.py": "def one():\n    return 1\n", "till.py": "from shop import total\n"}
    return changed(root, "shop.py", SHOP, BASE, others)


@pytest.fixture
def shop_js(root):
    return changed(root, "shop.js", SHOP_JS, BASE_JS)


def python(code, expect=None):
    return Proposal("python", code, expect)


def shell(code, expect=None):
    return Proposal("shell", code, expect)


def node(code, expect=None):
    start = "const assert = require('assert'), shop = require('./shop');"
    return shell(f'node -e "{start} {code}"', expect)


def run(change, sandbox, *checks):
    async def together():
        bench = Workbench(change, sandbox)
        try:
            return await asyncio.gather(*(bench.run(c, change.files[0].path) for c in checks))
        finally:
            await bench.close()

    return asyncio.run(together())


def summary(found):
    return found.state, found.on_base, found.crash


def assert_judged(change, sandbox, expected):
    found = run(change, sandbox, *expected)
    wrong = {
        check.code: (summary(seen), seen.why, seen.output)
        for (check, wanted), seen in zip(expected.items(), found, strict=True)
        if summary(seen) != wanted or seen.evidence != "direct"
    }
    assert not wrong, "\n".join(map(str, wrong.items()))


def assert_inconclusive(change, sandbox, *checks):
    found = dict(zip(checks, run(change, sandbox, *checks), strict=True))
    assert [c.code for c, seen in found.items() if seen.evidence != "inconclusive"] == []
    assert {summary(seen)[::2] for seen in found.values()} == {("inconclusive", False)}


def test_a_regression_fails_and_the_pasted_command_shows_the_same(shop, root, sandbox, scratch):
    code = "from shop import total\nassert total([1, 2]) == 3, f'$(got) {total([1, 2])}'"
    found, missed = run(shop, sandbox, python(code, "$(got) 2"), python(code, "KeyError"))
    assert (found.evidence, *summary(found)) == ("direct", "fails", "passes", False)
    assert (found.as_predicted, missed.as_predicted, found.base_output) == (True, False, "")
    assert not list(scratch.iterdir())
    assert sorted(file.name for file in root.iterdir()) == ["other.py", "shop.py", "till.py"]
    path = {"PATH": str(Path(sys.executable).parent)}
    pasted = subprocess.run(found.command, shell=True, cwd=root, env=path, capture_output=True)
    assert pasted.stderr.decode().endswith("AssertionError: $(got) 2\n")


def test_only_an_accident_in_the_project_is_a_crash(shop, sandbox):
    expected = {
        python("import shop; shop.mean([])"): ("fails", "passes", True),
        python("import shop; shop.share(1, 0)"): ("fails", "absent", True),
        python("import shop; shop.share(1, -1)"): ("fails", "absent", False),
        python("import shop; shop.share('1', 2)"): ("fails", "absent", False),
        python("import shop; shop.initial(None)"): ("fails", "absent", False),
        python("import shop; shop.total(None)"): ("fails", "fails", False),
        python("import shop; assert shop.mean([2]) == 2"): ("passes", "passes", False),
    }
    assert_judged(shop, sandbox, expected)


def test_the_usual_ways_to_fail_count_in_new_code(shop, sandbox):
    raises = "try:\n    shop.share(-1, 1)\nexcept ValueError:\n    pass\nelse:\n    assert False"
    spawns = "[sys.executable, '-c', 'import shop; print(shop.share(3, 2))']"
    checks = [
        python(f"import shop\n{raises}"),
        python("import shop, sys\nif shop.share(3, 2) != 2:\n    sys.exit(1)"),
        python(f"import subprocess, sys\nout = subprocess.check_output({spawns})\nassert out == 2"),
        shell("python - <<'END'\nimport shop\nassert shop.share(3, 2) == 2\nEND"),
        shell("""[ "$(python -c 'import shop; print(shop.share(3, 2))')" = 2 ] || exit 1"""),
    ]
    assert_judged(shop, sandbox, dict.fromkeys(checks, ("fails", "absent", False)))


def test_a_failure_that_the_code_did_not_cause_shows_nothing(shop, sandbox):
    assert_inconclusive(
        shop,
        sandbox,
        python("assert False"),
        python("import missing"),
        python("assert ("),
        python("import shop"),
        python("import shop; got = shop.share(4, 2); assert False, got"),
        python("import shop, other\nshop.share(4, 2)\nassert other.one() == 2"),
        python("import shop, other; shop.share(4, 2); assert other.one() == 2"),
        python("import os, shop; shop.total([]); assert os.system('grep -q 1: shop.py')"),
        python("import shop\nshop.share(4)"),
        python("import shop\ntry:\n    shop.share(4)\nexcept Exception:\n    exit(1)"),
        python("import shop\namount = 5\nshop.share(amount, 1)\nassert amount == 4"),
        python("import shop\ndef test_share():\n    assert shop.share(3, 2) == 2"),
        python("import shop; shop.token()"),
        python("import shop; assert shop.save()"),
        python("import shop; shop.total([]); assert '[1:]' not in open('shop.py').read()"),
        python("import shop, inspect; assert '[1:]' not in inspect.getsource(shop.total)"),
        python("def total(p):\n    return sum(p[1:])\nassert total([1]) == 1"),
        python("import shop; shop.len = lambda p: 0; shop.mean([1])"),
        shell("exit 1"),
        shell("no-such-tool shop.py"),
        shell("python -c 'import shop; shop.share(4, 2)'; exit 1"),
        shell("python -c 'import shop; shop.total([])' && ! grep -q '1:' shop.py"),
    )


@needs_node
def test_node_regressions(shop_js, sandbox):
    test = "require('node:test')('total', () => require('assert').equal(total([1]), 1));"
    test = f"const {{ total }} = require('./shop');\n{test}"
    write_test = changed(shop_js.project.root, "shop.js", SHOP_JS, BASE_JS, {"a.test.js": test})
    expected = {
        node("assert.equal(shop.total([1, 2]), 3)"): ("fails", "passes", False),
        node("shop.name(null)"): ("fails", "passes", True),
        shell("node --test a.test.js"): ("fails", "passes", False),
    }
    assert_judged(write_test, sandbox, expected)


@needs_node
def test_new_code_in_node(shop_js, sandbox):
    expected = {
        node("const got = shop.half(6); if (got !== 3) { process.exit(1) }"): (
            "fails",
            "absent",
            False,
        ),
        node("shop.half(-1)"): ("fails", "absent", False),
        node("assert.equal(shop.half(0), 0)"): ("passes", "absent", False),
    }
    assert_judged(shop_js, sandbox, expected)


@needs_node
def test_a_failure_in_node_that_the_code_did_not_cause_shows_nothing(shop_js, sandbox):
    assert_inconclusive(
        shop_js,
        sandbox,
        node("console.log(shop.half(6)); process.exit(1)"),
        node("const got = shop.half(6); assert(false, got)"),
        node("shop.half = () => 1; assert.equal(shop.half(6), 3)"),
        node("shop.total([]); assert(!shop.total.toString().includes('slice'))"),
        node("shop.missing()"),
        node("shop.half(1); try { shop.missing() } catch (e) { process.exit(1) }"),
    )


def test_a_language_with_no_tracer_must_notice_its_file_broken(sandbox):
    change = changed(None, "add.sh", "echo $(($1 - $2))\n", "echo $(($1 + $2))\n")
    expected = {shell('test "$(sh add.sh 2 1)" = 3'): ("fails", "passes", False)}
    assert_judged(change, sandbox, expected)


def test_a_script_that_is_run_for_show_or_not_at_all_shows_nothing(sandbox):
    change = changed(None, "add.sh", "echo $(($1 - $2))\n", "echo $(($1 + $2))\n")
    shows = [shell("sh add.sh 2 1; false"), shell("expr 1 = 2"), shell("grep -q + add.sh")]
    assert_inconclusive(change, sandbox, *shows)


def test_an_editable_install_resolves_in_the_copy_and_runs_only_in_the_sandbox(root, sandbox):
    change = changed(root, "lib/cart/shop.py", SHOP, BASE, {"lib/cart/__init__.py": ""})
    venv.create(root / ".venv", symlinks=True)
    [packages] = root.glob(".venv/lib/*/site-packages")
    mark = root / "ran outside"
    hook = f"import os; os.system('echo > \"{mark}\" 2>&-') if os.access('{root}', os.W_OK) else 0"
    write(packages, {"cart.pth": f"{root}/lib\n", "dependency.py": "THREE = 3\n"})
    write(packages, {"hook.pth": hook.replace("echo >", "exec 2>&-; echo >")})
    write(root, {"lib/cart/shop.py": BASE})
    code = "import dependency, cart.shop\nassert cart.shop.total([1, 2]) == dependency.THREE"
    [found] = run(change, sandbox, python(code))
    assert summary(found) == ("fails", "passes", False)
    assert ".venv/bin/python -c" in found.command
    assert not mark.exists()


def test_pytest_runs_from_the_projects_environment(root, sandbox):
    test = "import shop\ndef test_total(tmp_path):\n    assert shop.total([1]) == 1\n"
    change = changed(root, "src/shop.py", SHOP, BASE, {"tests/test_shop.py": test})
    venv.create(root / ".venv", symlinks=True)
    [packages] = root.glob(".venv/lib/*/site-packages")
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        shutil.copytree(Path(__import__(name).__file__).parent, packages / name)
    shutil.copy(__import__("py").__file__, packages)
    assert_judged(change, sandbox, {shell("python -m pytest -q"): ("fails", "passes", False)})


@needs_node
def test_a_toolchain_at_home_and_workspace_packages(root, sandbox, clean_environment, monkeypatch):
    tools = clean_environment / "tools" / "bin"
    write(tools, {"node": f'#!/bin/sh\necho from home\nexec {NODE} "$@"\n'})
    (tools / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools))
    others = {"node_modules/three/index.js": "module.exports = 3;"}
    change = changed(root, "packages/shop/index.js", SHOP_JS, BASE_JS, others)
    (root / "node_modules/shop").symlink_to("../packages/shop")
    code = "require('assert').equal(require('shop').total([1, 2]), require('three'))"
    [found] = run(change, sandbox, shell(f'node -e "{code}"'))
    assert summary(found) == ("fails", "passes", False)
    assert found.output.startswith("from home")


def test_a_check_sees_nothing_private_and_leaves_nothing_for_the_next(
    root, sandbox, clean_environment, monkeypatch
):
    monkeypatch.setenv("SHOP_TOKEN", "a-token-of-the-shop")
    others = {".env": "A=private", ".gitignore": "log", "log": "private"}
    change = changed(root, "shop.py", SHOP, BASE, {**others, "keys": "a-token-of-the-shop"})
    write(
        clean_environment, {"diary": "private", "bin/python": "", "pyvenv.cfg": "home = /usr/bin"}
    )
    for name in (".venv", "node_modules"):
        (root / name).symlink_to(clean_environment)
    look = (
        f"cat keys .env log .venv/diary node_modules/diary '{root}/log' {clean_environment}/diary"
    )
    leave = "echo left > other; cd; echo kept > note; cat note"

    async def in_turn():
        bench = Workbench(change, sandbox)
        scripts = (look, leave, "cat other ~/note")
        found = [await bench.run(shell(script), "shop.py") for script in scripts]
        await bench.close()
        return [seen.output for seen in found]

    looked, left, after = asyncio.run(in_turn())
    assert looked.startswith("[masked secret]")
    assert "private" not in looked
    assert "kept" in left
    assert "kept" not in after
    assert "left" not in after


def test_nothing_is_left_after_cancellation(shop, sandbox, scratch):
    async def cancel():
        bench = Workbench(shop, sandbox)
        assert not list(scratch.iterdir())
        running = asyncio.create_task(bench.run(shell("sleep 20"), "shop.py"))
        while not (list(scratch.glob("advpanel-check-*")) or running.done()):
            await asyncio.sleep(0.01)
        assert running.cancel()
        await asyncio.wait([running])
        await bench.close()

    asyncio.run(cancel())
    assert not list(scratch.iterdir())


def test_nothing_is_left_after_a_kill(shop, mechanism, scratch):
    program = f"""
import asyncio
from advpanel.evidence.checks import Proposal
from advpanel.evidence.reproduction import Workbench
from advpanel.evidence.sandbox import Sandbox
from advpanel.material.change import Change
bench = Workbench(Change.model_validate_json({shop.model_dump_json()!r}), Sandbox(*{mechanism!r}))
asyncio.run(bench.run(Proposal("shell", "echo > $TMPDIR/started; sleep 20"), "shop.py"))
"""
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        while not list(scratch.glob("*/tmp/started")) and process.poll() is None:
            time.sleep(0.02)
        assert list(scratch.glob("advpanel-review-*/project/shop.py"))
        process.kill()
    deadline = time.monotonic() + 20
    while list(scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not list(scratch.iterdir())
