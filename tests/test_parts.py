"""Cutting a change to fit a seat."""

import re

from hypothesis import given
from hypothesis import strategies as st
from repos import repo as repo

from advpanel.material.change import Change
from advpanel.material.diffs import whole_file
from advpanel.material.parts import split
from advpanel.material.targets import read_target
from advpanel.options import Target


def change_of(files):
    reviewed = tuple(whole_file(path, text) for path, text in files.items())
    return Change(kind="change", target="", root=None, files=reviewed)


def test_a_view_has_new_line_numbers_and_the_code_around(repo):
    lines = [f"line {number}\n" for number in range(1, 101)]
    repo.commit({"a.py": "".join(lines)})
    repo.write({"a.py": "".join(["first\n", *lines[:69], "changed\n", *lines[70:]])})
    change = read_target(Target(folder=repo.root))
    (part,) = split(change, 5000)
    assert "  70   line 69\n     - line 70\n  71 + changed\n" in part.views["a.py"]
    assert "line 60" in part.views["a.py"] and "line 40" not in part.views["a.py"]
    first, second = split(change, 550)
    assert "first" in first.views["a.py"]
    assert "line 58" in second.views["a.py"] and "line 82" in second.views["a.py"]


def test_a_file_stays_with_its_test():
    paths = ["src/cart.py", "src/tax.py", "tests/test_cart.py", "tests/test_tax.py"]
    parts = split(change_of(dict.fromkeys(paths, "x" * 300)), 1200)
    assert [list(part.views) for part in parts] == [paths[::2], paths[1::2]]


LINE = st.builds(str.__mul__, st.text("a 計@+-\\\f", max_size=6), st.integers(1, 80))


@given(st.lists(st.lists(LINE, max_size=12), min_size=1, max_size=30), st.integers(120, 2000))
def test_every_part_fits_and_nothing_is_dropped(contents, most_bytes):
    files = {f"f{n}.py": "".join(f"{x}\n" for x in lines) for n, lines in enumerate(contents)}
    seen = {}
    for part in split(change_of(files), most_bytes):
        assert sum(len((path + view).encode()) for path, view in part.views.items()) <= most_bytes
        for path, view in part.views.items():
            lines = seen.setdefault(path, {})
            for number, piece in re.findall(r"^ *(\d+) \+ (.*)$", view, re.M):
                lines[int(number)] = lines.get(int(number), "") + piece
    assert seen == {f"f{n}.py": dict(enumerate(lines, 1)) for n, lines in enumerate(contents)}
