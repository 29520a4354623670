"""The rounds, the ledger that they fill, and the verdict computed from it."""
