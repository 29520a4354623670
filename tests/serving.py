"""`advpanel serve` as a real process, with a scripted panel in its config."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx2
from table import CLAUDE, GEMINI, GPT


@dataclass
class Served:
    process: subprocess.Popen
    client: httpx2.Client
    address: str
    origin: str
    token: str

    def post(self, path="", *, files=None, **fields):
        return self.client.post(path, data=fields, files=files, headers={"origin": self.origin})

    def ask(self, question="What is 6 times 7?", **fields):
        """The path of the new run's page."""
        response = self.post(question=question, **fields)
        assert response.status_code == 303, response.text
        return response.headers["location"].removeprefix(f"/{self.token}/")

    def finished(self, run):
        until(lambda: self.client.get(f"{run}/progress").status_code == 205)
        return self.client.get(run).text

    def stop(self):
        """Everything that it wrote after its address."""
        self.process.send_signal(signal.SIGTERM)
        return "".join(self.process.communicate(timeout=60))


def until(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


@contextlib.contextmanager
def serving(panel):
    home = Path(os.environ["ADVPANEL_HOME"])
    home.mkdir(exist_ok=True)
    seats = {"one": GPT, "two": CLAUDE, "three": GEMINI}
    tables = [f'[seats.{name}]\nseat = "{panel.seat(model)}"\n' for name, model in seats.items()]
    (home / "config.toml").write_text('[panels]\ndefault = ["one", "two"]\n' + "".join(tables))
    command = [sys.executable, "-m", "advpanel", "serve"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            match = re.fullmatch(r"(http://127\.0\.0\.1:\d+)/([\w-]{32})/", address)
            assert match, process.stderr.read()
            with httpx2.Client(base_url=address, timeout=120) as client:
                yield Served(process, client, address, *match.groups())
        finally:
            process.kill()
