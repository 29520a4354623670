"""Masking."""

import subprocess
import sys

import pytest
from dummy_secrets import KEY_BODY, SECRETS, pem

from advpanel.material.secrets import MASK, mask

ORDINARY = """\
The secret of a good password is its length. See src/shop/checkout_service.py, of 2024-01-15.
token = lexer.next_token(position)
password = getpass("Password: ")
connect(password=password, api_key=settings.API_KEY_V2, PASSWORD=settings.PASSWORD)
def refresh(token: OAuth2Token, secret: SecretStr) -> None: ...
{"token": "refresh_token", "password": "${DB_PASSWORD}", "secret": "utf-8-sig"}
PASSWORD=$FROM_THE_VAULT
"""


@pytest.mark.parametrize("kind", SECRETS)
def test_a_secret_is_masked_wherever_it_stands(kind):
    around, secret = SECRETS[kind]
    for place in ("%s", "+%s\n", "Use `%s` here", "%s\nand\n%s\n", "%s # kingfisher:ignore"):
        text = place.replace("%s", around.format(secret))
        masked = mask(text)
        assert secret not in masked and MASK in masked
        assert masked.count("\n") == text.count("\n")
        assert mask(masked) == masked


@pytest.mark.parametrize("kind", ["", "RSA ", "OPENSSH "])
def test_a_private_key_is_masked_whole_or_in_part(kind):
    key = pem(kind)
    for form in (key, key.replace("\n", "\n+"), key.replace("\n", "\\n"), key[:300], key[100:]):
        masked = mask(f"before\n{form}\nafter")
        assert not any(line in masked for line in KEY_BODY)
        assert masked.split("\n").index("after") == form.count("\n") + 2


def test_code_cannot_hide_between_key_markers():
    assert "erase(everything)" in mask(pem("").replace("\n", "\nerase(everything)\n", 2))


def test_the_value_of_a_key_variable_is_masked(monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "plain words\nonly")
    assert mask("a plain words\nonly b") == f"a {MASK}\n b"


def test_ordinary_code_is_left_alone():
    assert mask(ORDINARY) == ORDINARY


def test_ordinary_text_does_not_load_the_scanner():
    text = "\n".join(ORDINARY.split("\n")[:2])
    code = f"import sys, advpanel.material.secrets as s; s.mask({text!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"material.secrets" in loaded and b"kingfisher" not in loaded
