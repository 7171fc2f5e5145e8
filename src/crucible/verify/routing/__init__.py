"""Send each artifact to the cheapest checks that have sufficed before."""
