"""What a file's name says about it."""

import re
from pathlib import PurePosixPath

from advpanel.language import tr, translatable

PRIVATE = translatable("may hold credentials, so it is never read")
IGNORED = translatable("ignored by git")

_PRIVATE = re.compile(
    r"(^|/)(\.env([.\-_][^/]*)?|[^/]*\.env|\.envrc|\.dev\.vars|[._]netrc|\.pgpass|\.pypirc"
    r"|\.git-credentials|\.aws/credentials|\.ssh/.*|id_(rsa|dsa|ecdsa|ed25519)(_sk)?"
    r"|[^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore))\Z",
    re.IGNORECASE,
)
_INSTALLED = re.compile(
    r"(^|/)(node_modules|\.venv|site-packages|__pycache__|\.tox|\.(mypy|pytest|ruff)_cache)/"
)
_LOCK = re.compile(
    r"(\.lock|\.lockb|\.lockfile|[-.]lock\.(json|yaml|hcl)"
    r"|(^|/)(go\.sum|npm-shrinkwrap\.json|Package\.resolved|pylock\.toml))\Z"
)
_GENERATED = re.compile(r"(\.min\.(js|css)|\.(js|css)\.map|_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h))\Z")
_DATA = re.compile(r"\.(csv|tsv|json|jsonl|ndjson|geojson|xml|svg|log|snap|dat|har)\Z", re.I)
_MEDIA = re.compile(
    r"\.(png|jpe?g|gif|webp|ico|mp[34]|mov|wav|woff2?|[ot]tf|zip|t?gz|jar|whl|so|dll|exe|wasm"
    r"|xlsx|pptx|parquet|sqlite3?|safetensors|onnx|np[yz]|pkl)\Z",
    re.IGNORECASE,
)
_PROSE = re.compile(r"\.(md|markdown|mdx|rst|adoc|txt|text|tex|pdf|docx)\Z", re.I)
_NOT_PROSE = re.compile(r"(CMakeLists|requirements[^/]*|constraints)\.txt\Z")
_CODE = re.compile(
    r"\.(pyi?|[cm]?jsx?|tsx?|go|rs|java|kts?|scala|c|h|cc|[ch]pp|cs|rb|php|swift|lua|pl|r|sql"
    r"|sh|bash|zsh|ps1|bat|html?|css|vue|svelte|ya?ml|toml|tf|exs?|hs|dart|zig)\Z",
    re.IGNORECASE,
)


def is_private(path: str) -> bool:
    return _PRIVATE.search(path) is not None


def installed_folder(path: str) -> str | None:
    """The folder of installed packages or caches that holds this path."""
    found = _INSTALLED.search(path)
    return path[: found.end()] if found else None


def why_not_reviewed(path: str) -> str | None:
    if is_private(path):
        return tr(PRIVATE)
    if _LOCK.search(path):
        return tr("a lock file")
    return tr("generated") if _GENERATED.search(path) else None


def is_data(path: str) -> bool:
    return _DATA.search(path) is not None


def is_media(path: str) -> bool:
    return _MEDIA.search(path) is not None


def is_code(path: str) -> bool:
    return _CODE.search(path) is not None


def is_prose(path: str) -> bool:
    return _PROSE.search(path) is not None and not _NOT_PROSE.search(path)


def is_inside(path: str) -> bool:
    """Whether a relative path stays in the project, and out of git's own files."""
    name = PurePosixPath(path)
    outside = name.is_absolute() or {"..", ".git"} & {part.lower() for part in name.parts}
    return bool(name.parts) and not outside and "\0" not in path


def is_within(path: str, folders: tuple[str, ...]) -> bool:
    """Whether a path is, or is under, one of these. The root is `.`."""
    return any(folder == "." or f"{path}/".startswith(f"{folder}/") for folder in folders)
