"""Credentials in the right shapes, made at run time so that no scanner finds one in this file."""

import base64
import json
import random
import string
import zlib

_random = random.Random(7)
ALPHANUMERIC = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


def run(length, alphabet=ALPHANUMERIC):
    return "".join(_random.choices(alphabet, k=length))


def _encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def _checksummed():
    body, digits = run(30), string.digits + string.ascii_uppercase + string.ascii_lowercase
    check = zlib.crc32(body.encode())
    return body + "".join(digits[check // 62**place % 62] for place in range(5, -1, -1))


TOKEN = "ghp_" + _checksummed()
KEY_BODY = [run(64) for _ in range(8)]


def pem(kind):
    label = f"{kind}PRIVATE " + "KEY"
    return "\n".join([f"-----BEGIN {label}-----", *KEY_BODY, f"-----END {label}-----"])


# By kind: the text around the secret, and the secret.
SECRETS = {
    "github": ("{}", TOKEN),
    "github, mistyped": ("{}", "ghp_" + run(36)),
    "github fine-grained": ("{}", f"github_pat_11{run(20)}_{run(59)}"),
    "gitlab": ("{}", "glpat-" + run(20)),
    "aws id": ("{}", "AKIA" + run(16, string.ascii_uppercase + "234567")),
    "aws secret": ("aws_secret_access_key = {}", run(40)),
    "google": ("{}", "AIzaSy" + run(33)),
    "openai": ("{}", f"sk-proj-{run(74)}T3BlbkFJ{run(74)}"),
    "anthropic": ("{}", f"sk-ant-api03-{run(93)}AA"),
    "openrouter": ("{}", "sk-or-v1-" + run(64, HEX)),
    "hugging face": ("{}", "hf_" + run(34, string.ascii_letters)),
    "slack": ("{}", f"xoxb-{run(12, string.digits)}-{run(13, string.digits)}-{run(24)}"),
    "slack hook": ("https://hooks.slack.com/services/T0AB12CD3EF/B0AB12CD3EF/{}", run(24)),
    "stripe": ("{}", "sk_live_" + run(24)),
    "sendgrid": ("{}", f"SG.{run(22)}.{run(43)}"),
    "npm": ("//registry.example/:_authToken={}", "npm_" + _checksummed()),
    "telegram": ("TELEGRAM_BOT_TOKEN={}", f"{run(10, string.digits)}:AA{run(33)}"),
    "azure": ("AccountName=store;AccountKey={};EndpointSuffix=core.windows.net", run(86) + "=="),
    "jwt": ("{}", f"{_encoded({'alg': 'HS256'})}.{_encoded({'sub': run(20)})}.{run(43)}"),
    "bearer": ("Authorization: Bearer {}", run(32)),
    "basic": ("Authorization: Basic {}", base64.b64encode(f"ann:{run(12)}".encode()).decode()),
    "postgres": ("postgresql://ann:{}@db.internal:5432/shop", run(12)),
    "redis": ("redis://:{}@cache.internal", run(9)),
    "weak login": ("https://ann:{}@git.internal/shop.git", "tulips"),
    "mongodb": ("mongodb+srv://ann:{}@cluster.internal/shop", run(14)),
    "query": ("https://api.internal/v1?access_token={}&page=2", run(24)),
    "variable": ("API_KEY={}", run(32, HEX)),
    "short variable": ("API_KEY={}", "k7Qz9xW2pL"),
    "password variable": ("DB_PASSWORD={}", "Tr0ub4dor&3"),
    "weak password": ("DB_PASSWORD={}", "marmalade"),
    "password in code": ('password = "{}"', "c0rrect-H0rse!"),
    "password in yaml": ("  password: {}", "s3cr3tPw9"),
    "secret in json": ('{{"client_secret": "{}"}}', run(28)),
    "django": ("SECRET_KEY = '{}'", "x!9f@k2#" + run(30, HEX + "!@#%^&*(-_=+)")),
    "connection string": ("Server=db;User Id=sa;Password={};", "Wq8!rT5z"),
    "flag": ("mysql --password={}", "Wq8rT5zk"),
}
