"""Run a review's checks on a copy of the project, and say what each one shows."""

from advpanel.evidence.reproduction.workbench import Reproduced, Workbench

__all__ = ["Reproduced", "Workbench"]
