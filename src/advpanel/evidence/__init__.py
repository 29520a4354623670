"""What the engine verifies for itself: quotes, and checks run in a sandbox."""
