"""Panels as a teacher: past runs as training data, and new ones as a reward."""
