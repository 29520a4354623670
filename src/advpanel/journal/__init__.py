"""The history: every run, and every call and check that it made."""

from advpanel.journal.store import Journal, Steps, StoredRun

__all__ = ["Journal", "Steps", "StoredRun"]
