"""Facts from a model: what it is shown, what it is asked, and the checks on what comes back."""
