"""Seats that run a coding agent's CLI on the user's own login."""

from advpanel.seats.agents.backend import AgentBackend
from advpanel.seats.agents.status import (
    Inspection,
    inspect,
    is_metered,
    locate,
    looks_logged_in,
    on_default_endpoint,
)

__all__ = [
    "AgentBackend",
    "Inspection",
    "inspect",
    "is_metered",
    "locate",
    "looks_logged_in",
    "on_default_endpoint",
]
