"""What runs in the sandbox, and the columns that it shares with the outside."""
