"""Shows a run's progress on standard error."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from advpanel.events import Checked, Downloading, Event, Notice, Round, Seated, Turn
from advpanel.report.plain import inert, inert_line, shorten

REDRAW_SECONDS = 0.25
BAR_CELLS = 20
OUTPUT_CHARACTERS = 60

ERASE_BELOW = "\r\x1b[J"
WRAP_OFF, WRAP_ON = "\x1b[?7l", "\x1b[?7h"


class Progress:
    """A listener that logs what has happened and, on a terminal, redraws what is under way.

    It draws by itself, since importing a display library would delay the first request.
    """

    def __init__(self, *, heartbeat: float = 30) -> None:
        self._stream = sys.stderr
        self._live = self._stream.isatty() and os.environ.get("TERM") != "dumb"
        self._heartbeat = heartbeat
        self._working: dict[tuple[Round, str], tuple[str, float]] = {}  # the state and its start
        self._downloads: dict[str, Downloading] = {}
        self._began = self._last_write = time.monotonic()
        self._lock = threading.Lock()  # a download reports from its own thread
        self._closed = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> Self:
        self._ticker.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._ticker.join()
        with self._lock:
            if self._live and self._last_write > self._began:
                self._write(ERASE_BELOW + "\n")  # a blank line sets the report apart

    def __call__(self, event: Event) -> None:
        with self._lock:
            if not self._closed.is_set() and (lines := self._record(event)):
                self._show(lines)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Clear the way for standard output, which may be the same terminal."""
        with self._lock:
            if self._live and sys.stdout.isatty():
                self._write(ERASE_BELOW)
            yield

    def _record(self, event: Event) -> list[str]:
        """Take in an event, and give the lines that it adds to the log."""
        match event:
            case Seated():
                return [f"Run {event.run}", *roster(event)]
            case Turn():
                return self._turn(event)
            case Downloading():
                return self._download(event)
            case Checked(check, evidence, output):
                result = shorten(inert_line(output), OUTPUT_CHARACTERS)
                return [_detailed(f"{'check':<9} {check} ({evidence.replace('_', ' ')})", result)]
            case Notice(text):
                return [f"Note: {text}"]

    def _turn(self, turn: Turn) -> list[str]:
        key, now = (turn.round, turn.seat), time.monotonic()
        _, began = self._working.get(key, ("", now))
        state: str = turn.state
        if state in ("done", "failed"):
            self._working.pop(key, None)
            state += f" in {duration(now - began)}"
        else:
            self._working[key] = (_detailed(state, turn.detail), began)
        if self._live and state == "working":
            return []
        return [_detailed(f"{turn.round:<9} {turn.seat}: {state}", turn.detail)]

    def _download(self, download: Downloading) -> list[str]:
        before = self._downloads.get(download.model)
        self._downloads[download.model] = download
        step = 100 if self._live else 10
        if before and _percent(before) // step == _percent(download) // step:
            return []
        if self._live and _percent(download) < 100:
            return []
        return [f"{'download':<9} {download.model}: {_amount(download)}"]

    def _tick(self) -> None:
        while not self._closed.wait(REDRAW_SECONDS if self._live else self._until_heartbeat()):
            with self._lock:
                if self._live:
                    self._show([])
                elif self._until_heartbeat() <= 0:
                    self._show([self._beat()])

    def _beat(self) -> str:
        elapsed = duration(time.monotonic() - self._began)
        waiting = ", ".join(f"{seat} in {round}" for round, seat in self._working)
        return _detailed(f"Still running after {elapsed}", waiting)

    def _until_heartbeat(self) -> float:
        return self._last_write + self._heartbeat - time.monotonic()

    def _show(self, lines: list[str]) -> None:
        text = _joined(lines)
        if self._live:
            # Rows do not wrap, so the cursor can return to their top by counting them.
            rows = self._rows()
            text = ERASE_BELOW + text + WRAP_OFF + _joined(rows) + WRAP_ON + "\x1b[A" * len(rows)
        self._write(text)

    def _rows(self) -> list[str]:
        rows = [
            f"{'download':<9} {bar(percent)} {_amount(download)} {download.model}"
            for download in self._downloads.values()
            if (percent := _percent(download)) < 100
        ]
        return rows + self._under_way() or [
            f"{'running':<9} {duration(time.monotonic() - self._began)}"
        ]

    def _under_way(self) -> list[str]:
        now = time.monotonic()
        return [
            f"{round:<9} {seat}: {duration(now - began)}, {state}"
            for (round, seat), (state, began) in self._working.items()
        ]

    def _write(self, text: str) -> None:
        self._last_write = time.monotonic()
        # A reader that has gone must not end a run that is being paid for.
        with suppress(OSError):
            self._stream.write(text)
            self._stream.flush()


def roster(seated: Seated) -> list[str]:
    groups = {
        "Panel": seated.seats,
        "Critics": seated.critics,
        "Facilitator": (seated.facilitator,) if seated.facilitator else (),
        "Bench, if a seat fails": seated.bench,
    }
    return [f"{name}: {', '.join(seats)}" for name, seats in groups.items() if seats]


def bar(percent: int) -> str:
    return f"[{'#' * (percent * BAR_CELLS // 100):-<{BAR_CELLS}}]"


def _joined(lines: list[str]) -> str:
    return "".join(" ".join(inert(line).split("\n")).rstrip() + "\n" for line in lines)


def _detailed(text: str, detail: str) -> str:
    return f"{text}: {detail}" if detail else text


def _percent(download: Downloading) -> int:
    total = download.total_bytes
    return min(100, 100 * download.done_bytes // total) if total else 0


def _amount(download: Downloading) -> str:
    done, total = download.done_bytes / 1e6, download.total_bytes / 1e6
    return f"{_percent(download)}%, {done:,.0f} of {total:,.0f} MB"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"
