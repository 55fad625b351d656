"""Finished games: /review, Try again and /replay."""
