"""Tables, for any game on any platform: lobby, seats, moves, deadlines and results."""
