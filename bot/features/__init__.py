"""One package for each feature. Its `feature.py` registers it, and `bot.app` lists them all."""
