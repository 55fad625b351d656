"""Computer players: heuristics, network inference and search."""
