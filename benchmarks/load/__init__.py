"""Shared load-test code: a bot process, simulated players and an audit log of screens."""
