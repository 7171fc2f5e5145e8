"""From tests to scenarios: small programs that use a solution and hold no expected value."""
