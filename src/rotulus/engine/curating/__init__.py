"""What a person decides about facts."""
