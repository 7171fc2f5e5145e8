"""Records, rules and protocols that every domain shares. Imports nothing else of ours."""
