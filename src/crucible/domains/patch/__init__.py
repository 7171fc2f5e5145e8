"""An agent's patch to a repository."""
