import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from advpanel.seats.hub import is_downloaded


@pytest.fixture(autouse=True)
def no_cache_of_this_machine(clean_environment, monkeypatch):
    for name in [name for name in os.environ if name.startswith("HF_")]:
        monkeypatch.delenv(name)


def snapshot(cache, *files):
    repository = cache / "models--some--model"
    folder = repository / "snapshots/abc"
    folder.mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("abc")
    for name in ("config.json", *files):
        (folder / name).touch()
    return folder


@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"])
def test_it_looks_where_the_hub_library_writes(variable, monkeypatch):
    monkeypatch.setenv(variable, "~/elsewhere")
    code = "from huggingface_hub import constants; print(constants.HF_HUB_CACHE, end='')"
    cache = Path(subprocess.check_output([sys.executable, "-c", code], text=True))
    assert not is_downloaded("some/model")
    snapshot(cache, "model.safetensors")
    assert is_downloaded("some/model")


def test_a_sharded_model_needs_every_shard():
    folder = snapshot(Path.home() / ".cache/huggingface/hub", "model-1.safetensors")
    shards = {"a": "model-1.safetensors", "b": "model-2.safetensors"}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert not is_downloaded("some/model")
    (folder / "model-2.safetensors").touch()
    assert is_downloaded("some/model")


def test_a_folder_counts_while_it_exists(tmp_path):
    assert is_downloaded(str(tmp_path))
    assert not is_downloaded(str(tmp_path / "gone"))
