"""From the page's form to a run's options. It can name no command, address or file of its own."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from starlette.datastructures import FormData, UploadFile

from advpanel.config import KINDS, Config
from advpanel.errors import UsageError
from advpanel.options import Options
from advpanel.report.words import say
from advpanel.scratch import temporary_folder
from advpanel.seats.discovery import discover
from advpanel.seats.roster import choose_roster


@dataclass(frozen=True)
class Menu:
    """What the user set up, and so all that the page can choose from."""

    options: Options
    seats: Sequence[str]
    default: Sequence[str]  # the panel that sits where no seat is ticked

    @classmethod
    async def of(cls, options: Options, config: Config) -> Self:
        roster = await choose_roster(options, config)
        found = [each.spec.name for each in await discover(config, families=len(KINDS))]
        seats = dict.fromkeys([*options.seats, *config.panels, *config.seats, *found, "local"])
        return cls(options, list(seats), [seat.name for seat in roster.seats])


@dataclass(frozen=True)
class Asked:
    question: str = ""
    challenge: str = ""
    follow: str = ""
    depth: str = ""
    seats: Sequence[str] = ()

    @classmethod
    def read(cls, form: FormData) -> Self:
        # A browser sends each line break as CR LF.
        names = ("question", "challenge", "follow", "depth")
        texts = {name: str(form.get(name, "")).replace("\r\n", "\n") for name in names}
        return cls(**texts, seats=[str(seat) for seat in form.getlist("seat")])

    def options(self, menu: Menu, files: Sequence[Path]) -> Options:
        if not set(self.seats) <= set(menu.seats):
            raise UsageError(say("web.refused.seat"))
        options = replace(menu.options, files=files, challenge=self.challenge.strip() or None)
        if self.depth:
            options = replace(
                options, quick=self.depth == "quick", thorough=self.depth == "thorough"
            )
        if self.follow:  # naming nobody keeps the earlier material with the panel that saw it
            return replace(options, follow=self.follow, seats=(), critics=(), facilitator=None)
        return replace(options, seats=self.seats or options.seats)


@contextmanager
def uploaded(form: FormData) -> Iterator[list[Path]]:
    """The form's files, in a private folder that lasts as long as the block."""
    uploads = [each for each in form.getlist("file") if isinstance(each, UploadFile)]
    with temporary_folder("upload") as folder:
        try:
            yield [_store(upload, folder) for upload in uploads if upload.filename]
        except UsageError as error:
            raise UsageError(str(error).replace(f"{folder}{os.sep}", "")) from error


def _store(upload: UploadFile, folder: Path) -> Path:
    path = folder / Path(upload.filename or "").name
    try:
        with path.open("xb") as file:
            shutil.copyfileobj(upload.file, file)
    except (OSError, ValueError) as error:
        raise UsageError(say("web.refused.file", name=upload.filename)) from error
    return path
