"""/moderate: leaderboard bans, void games and seasons."""
