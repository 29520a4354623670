"""Run model-written code with no network, none of the user's files, and hard limits."""

from advpanel.evidence.sandbox.probe import NoSandbox, find_sandbox
from advpanel.evidence.sandbox.runner import Execution, Limits, Sandbox, Setting

__all__ = ["Execution", "Limits", "NoSandbox", "Sandbox", "Setting", "find_sandbox"]
