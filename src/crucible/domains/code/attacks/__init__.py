"""Red's ways of rewriting a right program into a wrong one. They see only what is public."""
