"""Real git repositories in scratch folders. Import the `repo` fixture, or `git_on_path` alone."""

import shutil
import subprocess

import pytest

# Found at import, before a test's PATH is emptied.
GIT = shutil.which("git")


class Repo:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        command = [GIT, *identity, *arguments]
        done = subprocess.run(command, cwd=self.root, check=True, capture_output=True)
        return done.stdout.decode()

    def write(self, files):
        """Write text or bytes by path. None deletes."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def stage(self, files):
        self.write(files)
        self.git("add", "-A")

    def commit(self, files):
        """Write the files, commit everything, and return the commit's id."""
        self.stage(files)
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD").strip()


def link_git(home):
    if not (home / "bin/git").exists():
        (home / "bin/git").symlink_to(GIT)


@pytest.fixture
def git_on_path(clean_environment):
    link_git(clean_environment)


@pytest.fixture
def repo(clean_environment, tmp_path):
    link_git(clean_environment)
    return Repo(tmp_path / "project")
