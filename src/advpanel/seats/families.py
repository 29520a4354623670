"""Which model answered, who trained it, and what tier a set of models makes.

Nothing here reads the environment, so a journalled run always gives the same tier.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import combinations
from pathlib import Path
from typing import Any

from advpanel.record import Record
from advpanel.seats.base import Kind, SeatSpec

# Parts of an id that say how a model is served, dated or packed, and not which model it is.
_PACKAGING = re.compile(
    r"\[\w+\]$|[-_](v?\d+):\d+$|\.gguf$|-v\d(?=@)|-\d+e(?![a-z])"
    r"|[-@_](20\d\d-?\d\d-?\d\d|\d\d-20\d\d|\d\d-\d\d$|\d{3,4})(?![a-z0-9.])"
    r"|[-:_.](latest|preview|exp|free|batch|nitro|floor|online|cloud|fast|instruct|it|gguf|awq|mlx"
    r"|[bf]p?f?(8|16|32)|i?q\d\w*)(?![a-z0-9])"
)
_SIZE = re.compile(r"\d+(\.\d+)?[bm]")
# These name no model in their replies, so they count only as far as their route is known.
_SILENT: tuple[Kind, ...] = ("codex", "opencode", "cmd")


class Identity(Record):
    model: str  # normalised; empty where the model is not known
    family: str | None


def family_of(model: str) -> str | None:
    """Who trained the weights. A router's or an uploader's prefix says nothing about that."""
    name = _own_name(model)
    return next((family for family, pattern in _patterns() if pattern.search(name)), None)


@lru_cache(maxsize=256)
def identify(spec: SeatSpec | None, served: str | None) -> Identity:
    """What a reply establishes. With no spec, `served` is the model of a recorded answer."""
    family = _route_family(spec) if spec else None
    if served:
        return Identity(model=_normalise(served), family=family_of(served) or family)
    # A request is taken at its word only where nothing can have swapped the model.
    if spec and (family or spec.kind == "local"):
        model = spec.model or ""
        return Identity(model=_normalise(model), family=family_of(model) or family)
    return Identity(model="", family=None)


def intended(spec: SeatSpec) -> Identity:
    """What a seat is if its backend serves what was asked for. For choosing seats, not verdicts."""
    identity = identify(spec, spec.model)
    vendor = vendor_of(spec.kind)
    if vendor and not spec.model:
        return Identity(model=f"{spec.kind} default", family=identity.family or vendor)
    return identity


def expected(spec: SeatSpec) -> Identity:
    """What a seat can be relied on to establish. A run that measures less is degraded."""
    if spec.kind in _SILENT:
        return identify(spec, None)
    # A CLI's default may turn out to be the model of another seat.
    return intended(spec) if spec.model else Identity(model="", family=intended(spec).family)


def tier_of(identities: Iterable[Identity]) -> int:
    """1 for different families, 2 for different models, and 3 where neither is established."""
    return min((_pair_tier(*pair) for pair in combinations(identities, 2)), default=3)


def same_model(one: str, other: str) -> bool:
    """Whether two normalised names may be one model: an alias leaves out the version or size."""
    return bool(one and other) and (one in _aliases(other) or other in _aliases(one))


def strength_of(model: str | None) -> float:
    """A rough size in billions of parameters, for seating models of similar strength."""
    classes = _data()["strength"]
    words = _normalise(model or "").split("-")
    if size := next(filter(_SIZE.fullmatch, words), None):
        billions = float(size[:-1]) / (1000 if size.endswith("m") else 1)
        return min(billions, float(classes["large"]))
    return float(classes["light" if set(words) & set(classes["light_words"]) else "large"])


def vendor_of(kind: Kind) -> str | None:
    """The family of a vendor's own CLI or API."""
    family: str | None = _data()["backends"].get(kind, {}).get("family")
    return family


def default_models(kind: Kind) -> list[str]:
    """A backend's candidates, best first. An empty name is the backend's own default."""
    return list(_data()["backends"].get(kind, {}).get("models", ()))


def _pair_tier(one: Identity, other: Identity) -> int:
    if same_model(one.model, other.model):
        return 3
    if one.family and other.family and one.family != other.family:
        return 1
    return 2 if one.model and other.model else 3


def _route_family(spec: SeatSpec) -> str | None:
    # An agent CLI's endpoint depends on the environment, so parse_seat settles it in `family`.
    if spec.family:
        declared = unicodedata.normalize("NFKC", spec.family).lower()
        return family_of(declared) or re.sub(r"\W", "", declared)
    if spec.kind in ("anthropic", "openai", "google") and spec.url is None:
        return vendor_of(spec.kind)
    return None


def _own_name(model: str) -> str:
    return re.split(r"[/\\]", model.strip().lower().rstrip("/\\"))[-1]


def _normalise(model: str) -> str:
    name = _own_name(model)
    if name in ("auto", "default", "unknown"):
        return ""
    # Drop "us.anthropic." or "openai:", where what follows still says whose model it is.
    while (rest := re.sub(r"^[a-z-]+[.:]|^(openai|meta)-", "", name)) != name and family_of(rest):
        name = rest
    name = _PACKAGING.sub("", name)
    name = "-".join(re.findall(r"\d+(?:\.\d+)?[bm](?![a-z])|\d+|[^\W\d_]+", name))
    name = re.sub(r"^(?=(opus|sonnet|haiku|fable)\b)", "claude-", name)
    name = re.sub(r"^(?=(pro|flash)\b)", "gemini-", name)
    return re.sub(r"^claude((?:-\d+)+)(-[a-z]+)", r"claude\2\1", name)


def _aliases(model: str) -> set[str]:
    sizeless = [word for word in model.split("-") if not _SIZE.fullmatch(word)]
    return {model, "-".join(sizeless), "-".join(word for word in sizeless if not word.isdigit())}


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    families = _data()["families"].items()
    return [(family, re.compile(f"(?<![a-z])(?:{pattern})")) for family, pattern in families]


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("models.toml").read_text(encoding="utf-8"))
