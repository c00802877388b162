"""One memory on several machines: the exchange of shared events, and the ways that carry them."""
