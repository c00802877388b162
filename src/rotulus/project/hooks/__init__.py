"""What happens on each event of an agent or of git."""
