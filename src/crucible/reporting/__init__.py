"""What is made from a stored run: its report, its corpus and its leaderboard."""
