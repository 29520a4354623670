"""A patch as the target of a review."""

import pytest
from dummy_secrets import TOKEN
from repos import repo as repo

from advpanel.errors import UsageError
from advpanel.material.targets import read_target
from advpanel.options import Target

LINES = "".join(f"value_{number} = {number}\n" for number in range(1, 61))
BEFORE = {"a.py": LINES, "gone.py": "bye\n", "old name.py": LINES.upper(), "end.py": "x\ny"}
AFTER = {
    "a.py": LINES.replace("= 30", "= 0"),
    "計算 表.py": "new\n",
    "new name.py": LINES.upper() + "MORE = 1\n",
    "end.py": "x\ny\nz",
}
SMALL = "--- a/a.py\n+++ b/a.py\n@@ -7,2 +7,2 @@\n keep\n-old\n+new\n"


def read(folder, patch):
    return read_target(Target(folder=folder, patch=patch))


@pytest.fixture
def patch(repo):
    repo.commit(BEFORE)
    repo.commit({**dict.fromkeys(BEFORE), **AFTER, "logo.png": b"\0", ".env": "A=private\n"})
    return repo.git("format-patch", "-1", "--stdout")


@pytest.mark.parametrize(
    ("commit", "state"), [("HEAD", "already applied"), ("HEAD~", "not applied")]
)
def test_a_patch_is_set_into_the_tree(repo, patch, commit, state):
    repo.git("switch", "-q", "--detach", commit)
    change = read(repo.root, patch)
    assert state in change.target and change.root == str(repo.root)
    assert {f.path: f.text for f in change.files if f.text is not None} == AFTER
    assert {f.path: f.base_text for f in change.files if f.base_text is not None} == BEFORE
    assert {left.path for left in change.skipped} == {"logo.png", ".env"}


def test_with_no_repository_the_lines_keep_their_numbers(repo, patch, tmp_path):
    change = read(tmp_path, patch)
    file = next(file for file in change.files if file.path == "a.py")
    assert change.root is None and file.partial
    assert file.text.split("\n")[29] == "value_30 = 0"
    assert {file.path for file in change.files} == {*BEFORE, *AFTER}
    assert read(tmp_path, repo.git("show", "--color=always")).files == change.files
    assert read(tmp_path, repo.git("show", "--no-prefix", "a.py")).files == (file,)


def test_a_deletion_at_the_end_is_not_taken_for_applied(repo):
    repo.commit({"a.py": "moved\nkeep\nold\n"})
    (file,) = read(repo.root, "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1 @@\n keep\n-old\n").files
    assert (file.base_text, file.text) == ("moved\nkeep\nold\n", "moved\nkeep\n")


def test_a_patch_for_another_tree_is_read_alone(repo):
    repo.commit({"a.py": LINES})
    change = read(repo.root, SMALL.replace("new", f"new = '{TOKEN}'"))
    assert change.root is None and "does not fit" in change.target
    assert TOKEN not in change.model_dump_json()


@pytest.mark.parametrize(
    "form",
    [
        SMALL.replace("\n", "\r\n"),
        "\ufeff" + SMALL.rstrip(),
        SMALL.replace("a/a.py", "a.py.orig\t2020-01-01").replace("b/a.py", "a.py\t2020-01-02"),
        SMALL.replace("a/a", "before/a").replace("b/a", "after/a"),
    ],
)
def test_other_ways_to_write_a_patch(tmp_path, form):
    assert read(tmp_path, form) == read(tmp_path, SMALL)


@pytest.mark.parametrize("name", ["../../up.py", "/etc/up.py", ".git/hooks/up.py"])
def test_a_path_cannot_leave_the_project(tmp_path, name):
    (file,) = read(tmp_path, f"--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+x\n").files
    assert file.path.startswith("outside/") and not {"..", ".git"} & set(file.path.split("/"))


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ("\n", "nothing to review"),
        ("hello\n", "not a unified diff"),
        (SMALL.removesuffix("+new\n"), "cut short"),
        (SMALL + "+dropped\n", "miscounts"),
        (SMALL + "@@ def f\n+dropped\n", "no hunk header"),
        (SMALL + SMALL, "twice"),
        (SMALL.replace("+7,", "+99999999999,"), "more than"),
    ],
)
def test_a_damaged_patch_is_refused(tmp_path, patch, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, patch)
