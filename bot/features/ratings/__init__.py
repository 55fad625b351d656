"""Finished games, ratings, leaderboards and player statistics."""
