"""What a review reads, on real repositories."""

import os

import pytest
from dummy_secrets import TOKEN
from repos import Repo
from repos import repo as repo

from advpanel.errors import UsageError
from advpanel.material.project import project_files, read_project_file
from advpanel.material.secrets import MASK
from advpanel.material.targets import read_target
from advpanel.options import Target

LINES = "".join(f"value_{number} = {number}\n" for number in range(1, 61))


def read(repo, **options):
    return read_target(Target(**{"folder": repo.root, **options}))


def texts(change):
    return {file.path: (file.base_text, file.text) for file in change.files}


def skipped(change):
    return {left.path: left.source for left in change.skipped}


def snapshot(root):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in root.rglob("*")
    }


def test_uncommitted_work_is_staged_unstaged_and_untracked(repo):
    repo.commit(
        {"a.py": "a\n", "b.py": "b\n", "c.py": "c\n", "same.py": "s\n", ".gitignore": "out/"}
    )
    repo.stage({"a.py": "A\n", "same.py": "other\n"})
    repo.write(
        {"b.py": "B\n", "c.py": None, "sub/d.py": "D\n", "same.py": "s\n", "out/e.py": "E\n"}
    )
    change = read(repo, folder=repo.root / "sub")
    assert texts(change) == {
        "a.py": ("a\n", "A\n"),
        "b.py": ("b\n", "B\n"),
        "c.py": ("c\n", None),
        "sub/d.py": (None, "D\n"),
    }
    assert (change.kind, change.root, change.skipped) == ("change", str(repo.root), ())
    assert change.files[0].diff == "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a\n+A\n"


def test_a_staged_review_sees_the_index_everywhere(repo):
    repo.commit({"a.py": "a\n", "b.py": "b\n", "c.py": "c\n"})
    repo.stage({"a.py": "staged\n"})
    repo.write({"a.py": "later\n", "b.py": "later\n", "c.py": None, "new.py": "later\n"})
    change = read(repo, staged=True)
    assert texts(change) == {"a.py": ("a\n", "staged\n")}
    assert [read_project_file(change, p) for p in ("b.py", "c.py", "new.py")] == [
        b"b\n",
        b"c\n",
        None,
    ]


def test_a_hook_reviews_the_index_that_git_names(repo, monkeypatch):
    repo.commit({"a.py": "a\n"})
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.root / ".git/next"))
    repo.stage({"a.py": "A\n"})
    assert texts(read(repo, staged=True)) == {"a.py": ("a\n", "A\n")}


@pytest.mark.parametrize("staged", [False, True])
def test_a_repository_with_no_commits(repo, staged):
    repo.stage({"a.py": "a\n", "empty.py": ""})
    assert texts(read(repo, staged=staged)) == {"a.py": (None, "a\n"), "empty.py": (None, "")}


def test_a_base_means_the_merge_base(repo):
    fork = repo.commit({"a.py": "a\n"})
    repo.commit({"theirs.py": "theirs\n"})
    repo.git("switch", "-qc", "work", fork)
    head = repo.commit({"mine.py": "mine\n"})
    repo.write({"a.py": "A\n"})
    change = read(repo, base="main")
    assert set(texts(change)) == {"a.py", "mine.py"}
    assert fork[:12] in change.target and head[:12] in change.target
    assert set(texts(read(repo, base="main", paths=["mine.py"]))) == {"mine.py"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to review"),
        ({"base": "main"}, "nothing to review"),
        ({"base": "mian"}, "'mian' is not a commit"),
        ({"base": ""}, "not a commit"),
        ({"base": "--output=x"}, "not a commit"),
        ({"base": "main", "paths": ["typo.py"]}, "neither in the working tree"),
        ({"staged": True, "paths": [".."]}, "outside the repository"),
        ({"paths": ["typo.py"]}, "No such file"),
        ({"patch": "x", "staged": True}, "reviewed alone"),
    ],
)
def test_bad_targets_are_refused(repo, options, message):
    repo.commit({"a.py": "a\n"})
    with pytest.raises(UsageError, match=message) as raised:
        read(repo, **options)
    assert "\n" not in str(raised.value)


def test_a_shallow_clone_with_no_common_ancestor_is_refused(repo, tmp_path):
    repo.commit({"a.py": "a\n"})
    repo.git("branch", "old")
    repo.commit({"a.py": "b\n"})
    repo.git("clone", "-q", "--depth=1", "--no-single-branch", repo.root.as_uri(), "../clone")
    with pytest.raises(UsageError, match="no common ancestor"):
        read(repo, folder=tmp_path / "clone", base="origin/old")


def test_a_folder_that_is_no_repository_is_refused(tmp_path):
    with pytest.raises(UsageError, match="not in a git repository"):
        read_target(Target(folder=tmp_path))


def test_a_rename_shows_only_what_changed(repo):
    repo.commit({"old.py": LINES, "run.sh": "true\n"})
    repo.write({"old.py": None, "new.py": LINES + "more = 1\n"})
    (repo.root / "run.sh").chmod(0o755)
    new, old, script = read(repo).files
    assert (old.base_text, old.text, new.base_text) == (LINES, None, None)
    assert "rename from old.py" in new.diff and "+more = 1" in new.diff
    assert "value_1 " not in new.diff + old.diff
    assert "new mode 100755" in script.diff


def test_what_is_not_source_is_listed_and_the_rest_reviewed(repo, tmp_path):
    repo.commit({"a.py": "a\n"})
    Repo(repo.root / "nested").commit({"inner.py": "inner\n"})
    (tmp_path / "outside.py").write_text("outside\n")
    (repo.root / "dangling").symlink_to("nowhere")
    (repo.root / "link.py").symlink_to(tmp_path / "outside.py")
    odd = ["計算.py", "a b\"c'.py", "-rf", "two\nlines.py", ":(glob)*"]
    left = {"blob": b"\x00\x01", "uv.lock": "x", "a.min.js": "x", "rows.jsonl": b"1" * 17_000_000}
    unreadable = {"huge.py": "x = 1\n" * 200_000, "latin.py": b"# caf\xe9\n", "nul.py": b"a\0b"}
    repo.write({**dict.fromkeys(odd, "x\n"), **left, **unreadable, "node_modules/x/a.js": "x"})
    change = read(repo)
    assert set(texts(change)) == set(odd)
    assert skipped(change) == {
        **dict.fromkeys([*left, "nested", "dangling", "link.py", "node_modules/"], False),
        **dict.fromkeys(unreadable, True),
    }


def test_a_moved_submodule_is_listed(repo):
    inner = Repo(repo.root / "vendor")
    inner.commit({"x.py": "1\n"})
    repo.commit({"a.py": "a\n"})
    inner.commit({"x.py": "2\n"})
    repo.write({"a.py": "A\n"})
    assert skipped(read(repo)) == {"vendor": False}


def test_a_folder_that_became_a_link_is_not_followed(repo, tmp_path):
    repo.commit({"lib/a.py": "a\n"})
    (repo.root / "lib").rename(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/a.py").write_text("outside\n")
    (repo.root / "lib").symlink_to(tmp_path / "elsewhere")
    change = read(repo)
    assert texts(change) == {"lib/a.py": ("a\n", None)}
    assert read_project_file(change, "lib/a.py") is None
    for path in ("lib", "lib/a.py"):
        with pytest.raises(UsageError, match="not followed"):
            read(repo, paths=[path])


def test_a_name_that_is_not_utf8_can_be_stored(repo):
    repo.write({os.fsdecode(b"caf\xe9.py"): "x\n"})
    assert "caf" in read(repo).model_dump_json()


def test_line_ends_are_not_the_change(repo):
    repo.commit({"a.py": LINES, "b.py": LINES})
    windows = LINES.replace("\n", "\r\n")
    repo.write({"a.py": windows.replace("= 30", "= 0"), "b.py": windows})
    change = read(repo)
    assert [line for line in change.files[0].diff.split("\n")[2:] if line[:1] == "+"] == [
        "+value_30 = 0"
    ]
    assert skipped(change) == {"b.py": False}


@pytest.mark.parametrize("options", [{}, {"staged": True}, {"paths": ["."]}])
def test_secrets_stay_out(repo, options):
    repo.commit({"a.py": f"old = '{TOKEN}'\n", ".gitignore": "notes.txt\n"})
    repo.stage({"a.py": f"new = '{TOKEN}'\n", ".env": "A=private", "notes.txt": "private"})
    change = read(repo, **options)
    stored = change.model_dump_json()
    assert TOKEN not in stored and "private" not in stored.replace(str(repo.root), "")
    assert texts(change)["a.py"][1] == f"new = '{MASK}'\n"
    assert set(skipped(change)) == ({".env", "notes.txt"} if "paths" in options else {".env"})


def test_nothing_of_the_repository_runs_and_nothing_is_written(repo, tmp_path):
    attributes = "* filter=a=b diff=own\nb.py filter=long\n"
    repo.commit({"a.py": "a\n", "b.py": "b\n", "c.py": "c\n", ".gitattributes": attributes})
    repo.stage({"c.py": "C\n"})
    script = tmp_path / "mark"
    script.write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
    script.chmod(0o755)
    (repo.root / ".git/hooks").mkdir(exist_ok=True)
    (repo.root / ".git/hooks/post-index-change").symlink_to(script)
    commands = ["filter.a=b.clean", "filter.long.process", "diff.own.textconv", "diff.own.command"]
    for key in [*commands, "diff.external", "core.fsmonitor", "core.pager"]:
        repo.git("config", key, str(script))
    repo.git("config", "filter.long.required", "true")
    repo.write({"a.py": "A\n", "b.py": "b\n"})
    before = snapshot(repo.root)
    for options in ({}, {"staged": True}, {"base": "main"}, {"paths": ["."]}):
        assert read_project_file(read(repo, **options), "b.py") == b"b\n"
    assert not (tmp_path / "ran").exists()
    assert snapshot(repo.root) == before
    repo.git("diff", "a.py")
    assert (tmp_path / "ran").exists()


def test_paths_alone_are_reviewed_whole(repo):
    repo.commit(
        {"src/a.py": "a\n", "src2/b.py": "b\n", "plan.md": "Plan\n", "requirements.txt": "x\n"}
    )
    change = read(repo, paths=["src", "plan.md"])
    assert (change.kind, texts(change)) == (
        "files",
        {"src/a.py": (None, "a\n"), "plan.md": (None, "Plan\n")},
    )
    assert read(repo, folder=repo.root / "src", paths=["../plan.md"]).kind == "plan"
    assert read(repo, paths=["requirements.txt"]).kind == "files"


def test_a_plan_kept_elsewhere_can_look_into_the_repository(repo, tmp_path):
    (tmp_path / "plan.md").write_text("Plan\n")
    change = read(repo, paths=[tmp_path / "plan.md"])
    assert (change.root, list(texts(change))) == (str(repo.root), ["outside/plan.md"])


def test_a_lone_file_does_not_open_the_folder_around_it(tmp_path):
    (tmp_path / "plan.md").write_text("Plan\n")
    assert read_target(Target(folder=tmp_path, paths=["plan.md"])).root is None
    assert read_target(Target(folder=tmp_path, paths=["."])).root == str(tmp_path)


def test_an_ignored_file_is_not_read_even_by_name(repo):
    repo.write({".gitignore": "out/\n", "out/plan.md": "Plan\n"})
    with pytest.raises(UsageError, match="ignored by git"):
        read(repo, paths=["out/plan.md"])


@pytest.mark.parametrize("in_git", [True, False])
def test_project_files(repo, in_git):
    kept = [".gitignore", "a.py", "sub/.gitignore", "sub/keep.log"]
    left = ["x.log", "sub/y.log", ".env", "sub/.env.local", "id_rsa", "a.pem", ".venv/lib.py"]
    repo.write(
        {**dict.fromkeys(kept + left, "x"), ".gitignore": "*.log", "sub/.gitignore": "!keep.log"}
    )
    (repo.root / "link").symlink_to("a.py")
    os.mkfifo(repo.root / "pipe")
    if not in_git:
        (repo.root / ".git").rename(repo.root / ".hidden")
    assert project_files(str(repo.root)) == kept
    assert project_files(str(repo.root / "sub"))[:2] == [".gitignore", "keep.log"]
