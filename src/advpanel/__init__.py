"""Models propose. The engine checks. Code computes the verdict."""
