"""The errors that callers can meet. A seat that fails is a recorded outcome, not one of these."""


class AdvpanelError(Exception):
    """The root of the tree. Its message is one line that names the cause."""


class UsageError(AdvpanelError):
    """Bad input or settings, found before any model call."""


class StillRunningError(UsageError):
    """Another process, or another task of this one, has the run."""


class NoPanelError(AdvpanelError):
    """A review found no model to seat. It never falls back to the embedded one."""


class JournalError(AdvpanelError):
    """The history cannot be read or written."""
