"""Rows run by workers on other machines, through PostgreSQL. DBOS is loaded on connecting."""

from advpanel.queue.messages import check_options
from advpanel.queue.remote import Remote

__all__ = ["Remote", "check_options"]
