"""Seats that run a coding agent's CLI on the user's own login."""

from advpanel.seats.agents.status import (
    Inspection,
    inspect,
    is_metered,
    is_subscription,
    locate,
    looks_logged_in,
    on_default_endpoint,
)

__all__ = [
    "Inspection",
    "inspect",
    "is_metered",
    "is_subscription",
    "locate",
    "looks_logged_in",
    "on_default_endpoint",
]
