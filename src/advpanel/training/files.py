"""The two files of a data set, which appear whole or not at all."""

import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from advpanel.errors import UsageError
from advpanel.training.rows import Row

SPLITS = ("train", "validation")


def write_splits(folder: Path, rows: Iterable[tuple[str, Row]], *, force: bool) -> Counter[str]:
    """Count the rows of each split. One with none gets no file, which `datasets` would refuse."""
    paths = {split: folder / f"{split}.jsonl" for split in SPLITS}
    counts: Counter[str] = Counter()
    try:
        _refuse_to_replace(paths.values(), force)
        with ExitStack() as stack:
            scratch, drafts = None, {}
            for split, row in rows:
                scratch = scratch or _scratch_in(folder, stack)
                if split not in drafts:
                    (scratch / split).touch(mode=0o600)
                    drafts[split] = stack.enter_context((scratch / split).open("wb"))
                drafts[split].write(json.dumps(row).encode() + b"\n")
                counts[split] += 1
            for draft in drafts.values():
                draft.flush()
                os.fsync(draft.fileno())
                draft.close()
            if scratch:
                _refuse_to_replace(paths.values(), force)
                # An old file beside a new one could put a question on both sides.
                for path in paths.values():
                    path.unlink(missing_ok=True)
                for split in drafts:
                    (scratch / split).rename(paths[split])
    except OSError as error:
        raise UsageError(f"Cannot write to {folder}: {error.strerror}.") from error
    return counts


def _scratch_in(folder: Path, stack: ExitStack) -> Path:
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".export-", dir=folder)))


def _refuse_to_replace(paths: Iterable[Path], force: bool) -> None:
    for path in paths:
        if path.parent.is_file():
            raise UsageError(f"{path.parent} is a file. The output is a folder.")
        if os.path.lexists(path) and not force:
            raise UsageError(f"{path} exists. Choose another folder, or replace it with --force.")
