"""Work that no caller waits for: the queue of jobs, and the threads and processes that empty it."""
