"""The greeting, /start, /help and /rules."""
