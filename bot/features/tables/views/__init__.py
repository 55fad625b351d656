"""The screens of a table. They receive a `View`, never the game."""
