"""Background work: `runner` has the queue of jobs in the store, and `scheduler` the loop that does the work."""
