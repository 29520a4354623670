"""Record a history as this version stores it: PYTHONPATH=tests python tests/released/record.py

Run it once for each release that changes what is stored, and never again for that version.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path

from loopback import Hang, Raw
from repos import Repo, link_git
from reviewing import BUGGY, FAILS, INTENT, SOUND, finding, raises
from scripted import answer, critique, final, python
from table import CLAUDE, GEMINI, GPT, engine, table

import advpanel

CODE = "What does f([3, 1, 2]) return?\n\ndef f(xs):\n    return sorted(xs)[1:]"
CHECK = python("print(f([3, 1, 2]))", "[2, 3]", prints_answer=True)
DISPUTE = {
    "answer": {GPT: answer("41"), CLAUDE: answer("42"), GEMINI: Raw(401, "Bad key.")},
    "critique": partial(critique, outcome="refuted"),
    "final": {GPT: partial(final, short="41"), CLAUDE: partial(final, short="42")},
}


def make_runs(home: Path) -> list[str]:
    """Returns the addresses of the servers that took part."""
    with table(answer={GPT: answer("[1, 2]"), CLAUDE: answer("[2, 3]", check=CHECK)}) as checked:
        checked.ask(question=CODE, challenge="[3]")
    with table(**DISPUTE) as disputed:
        disputed.ask(GPT, CLAUDE, GEMINI, question="6かける7はいくつですか。")
    with table(**DISPUTE | {"final": DISPUTE["final"] | {CLAUDE: Hang()}}) as stopped:
        stopped.ask(question="How many seats are left?", deadline=3)

    project = Repo(home / "shop")
    project.commit({"shop.py": SOUND})
    project.write({"shop.py": BUGGY})
    empty = finding(line=7, quote="if prices else 0", problem="An empty basket has no mean.")
    with table(answer=raises(finding(check=FAILS, basis=INTENT), empty)) as reviewers:
        review = advpanel.review_sync(advpanel.Target(folder=project.root), reviewers.options())
        engine(lambda opened: opened.dismiss(review.findings[-1].id))

    (rows := home / "rows.jsonl").write_text('{"question": "What is 6 times 7?", "answer": "42"}\n')
    with table() as bulk:
        seats = [f"--model={bulk.seat(model)}" for model in (GPT, CLAUDE)]
        subprocess.run([sys.executable, "-m", "advpanel", "eval", rows, *seats], check=True)
    return [each.server.url for each in (checked, disputed, stopped, reviewers, bulk)]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        (home := Path(name).resolve()).joinpath("bin").mkdir()
        link_git(home)
        os.environ.clear()
        os.environ.update(HOME=name, PATH=f"{name}/bin", ADVPANEL_HOME=name, LANG="C.UTF-8")
        servers = make_runs(home)
        with closing(sqlite3.connect(home / "history.sqlite")) as database:
            [(format,)] = database.execute("PRAGMA user_version")
            ids = [run for (run,) in database.execute("SELECT id FROM runs")]
            dump = "\n".join([*database.iterdump(), f"PRAGMA user_version = {format};\n"])
        shown = [engine(lambda opened, run=run: opened.show(run)).model_dump() for run in ids]
    texts = {"sql": dump, "json": json.dumps(shown, ensure_ascii=False) + "\n"}
    for ending, text in texts.items():
        for server in servers:
            text = text.replace(server, "http://SERVER")
        text = text.replace(str(home), "/HOME").replace(sys.prefix, "/PYTHON")
        with Path(__file__).with_name(f"{version('advpanel')}.{ending}").open("x") as file:
            file.write(text)


if __name__ == "__main__":
    main()
