"""The handlers for the commands and buttons of tables."""
