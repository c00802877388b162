"""Facts: extracting them, reconciling them, checking them against the code, and reviewing them."""
