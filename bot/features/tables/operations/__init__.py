"""Pure functions from a `TableState` and the time to the next `TableState`."""
