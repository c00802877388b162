"""What a configured model, or the user's own agent, adds; and what it may cost and be sent."""
