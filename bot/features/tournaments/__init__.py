"""Timed tournaments, which deal entrants into ordinary tables as they become free."""
