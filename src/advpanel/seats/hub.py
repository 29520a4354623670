"""Which embedded models are on this machine. It reads the cache itself, since the library that
fills it is slow to import."""

import json
import os
from contextlib import suppress
from pathlib import Path


def is_downloaded(model: str) -> bool:
    """`model` is a Hugging Face id, or a folder by its absolute path."""
    return downloaded_folder(model) is not None


def downloaded_folder(model: str) -> Path | None:
    """The folder that holds all of the model's weights, if there is one."""
    if Path(model).is_absolute():
        return Path(model) if Path(model).is_dir() else None
    repository = _cache() / f"models--{model.replace('/', '--')}"
    with suppress(OSError, ValueError, LookupError):  # absent, or left half written
        revision = (repository / "refs/main").read_text(encoding="utf-8").strip()
        folder = repository / "snapshots" / revision
        if all((folder / name).is_file() for name in ("config.json", *_weights(folder))):
            return folder
    return None


def _weights(folder: Path) -> set[str]:
    index = folder / "model.safetensors.index.json"
    if index.is_file():
        return set(json.loads(index.read_bytes())["weight_map"].values())
    return {"model.safetensors"}


def _cache() -> Path:
    variable = os.environ.get
    caches = variable("XDG_CACHE_HOME", "~/.cache")
    home = variable("HF_HOME", f"{caches}/huggingface")
    hub = variable("HF_HUB_CACHE", variable("HUGGINGFACE_HUB_CACHE", f"{home}/hub"))
    return Path(os.path.expandvars(hub)).expanduser()
