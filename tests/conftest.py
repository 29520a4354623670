import os

import pytest
from hypothesis import settings

settings.register_profile(
    "seeded", derandomize=True, max_examples=100, deadline=None, database=None
)
settings.load_profile("seeded")

# What a model download needs. Keys, logins and agent CLIs of this machine must stay out of reach.
DOWNLOAD_VARIABLES = ("HF_", "SSL_CERT_", "REQUESTS_CA_")


@pytest.fixture(autouse=True)
def clean_environment(tmp_path_factory, monkeypatch):
    """Give each test, and every process that it starts, a scratch home and a bare environment."""
    for name in list(os.environ):
        if not name.startswith((*DOWNLOAD_VARIABLES, "PYTEST_", "ADVPANEL_TEST_")):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    (home / "bin").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(home / "bin"))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("ADVPANEL_HOME", str(home / "advpanel"))
    # Compiling the secret rules takes seconds, so the tests share one cache.
    monkeypatch.setenv("KF_RULE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "rules"))
    return home
