"""Documents: reading them, storing them as chunks, and the jobs that finish them."""
