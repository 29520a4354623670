"""What a seat may read and search."""

import pytest
from dummy_secrets import TOKEN
from repos import repo as repo

from advpanel.material.library import Library
from advpanel.material.secrets import MASK
from advpanel.material.targets import read_target
from advpanel.options import Target


@pytest.fixture
def library(repo, tmp_path):
    (tmp_path / "outside.txt").write_text("hidden")
    (repo.root / "link").symlink_to(tmp_path / "outside.txt")
    tax = f"def tax(price):\n    return price * RATE  # it’s `net`\nkey = '{TOKEN}'\n"
    repo.commit(
        {"src/tax.py": tax, "gone.py": "hidden", ".gitignore": "*.log", "blob": b"\0hidden"}
    )
    repo.write({"cart.py": "tax(3)\n", "gone.py": None, ".env": "hidden", "a.log": "hidden"})
    return Library({"notes.txt": "Tax is due\n"}, read_target(Target(folder=repo.root)))


def test_reading(library):
    assert library.read("./src/tax.py", 3, 9) == f"   3   key = '{MASK}'\n[Lines 3 to 3 of 3.]"
    assert library.text_of("b/cart.py") == "tax(3)\n"
    assert "the file has 3" in library.read("src/tax.py", 4)
    assert "src/tax.py" in library.read("src") and "src/tax.py" in library.read("tax.py")


def test_forbidden_paths_are_explained(library, tmp_path):
    paths = [".env", "a.log", "link", "gone.py", "blob", "../outside.txt", ".git/config", "a\0"]
    for path in [*paths, str(tmp_path / "outside.txt")]:
        assert library.text_of(path) is None
        assert library.read(path).startswith(("No such file", "This file", "The change deletes"))
    assert "No line matches" in library.search("hidden")
    assert library.locate("hidden") is None


def test_searching(library):
    assert library.search("tax(") == "cart.py:1: tax(3)\nsrc/tax.py:1: def tax(price):\n"
    assert library.search(r"def\s+tax\(|is.*due").count("\n") == 2
    assert "No line matches" in library.search(TOKEN[:12])


def test_no_pattern_backtracks():
    library = Library({"a": "a" * 100_000})
    for pattern in ("(a+)+b", "a.*" * 90 + "b"):
        assert "No line matches" in library.search(pattern)


def test_locating(library):
    assert library.locate("return price*RATE # it's net") == "src/tax.py"
    assert library.locate(f"key = '{MASK}'") == "src/tax.py"
    assert library.locate("return price + RATE") is None


def test_a_cut_is_stated():
    library = Library({"log": "error\n" * 5000, "wide": "x" * 5000 + "needle"}, most_characters=130)
    assert library.read("log").endswith(
        "[Lines 1 to 10 of 5000. Cut here for size: read on from line 11.]"
    )
    assert "there are more matches" in library.search("error")
    assert "more characters" in library.read("wide")
    assert "needle" in Library({"wide": "x" * 50_000 + "needle"}).search("needle")
