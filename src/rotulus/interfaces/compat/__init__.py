"""Other systems' protocols. Each translates to Rotulus's own operations."""
