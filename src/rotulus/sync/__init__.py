"""One memory on several machines: shared events, and the transports that carry them."""
