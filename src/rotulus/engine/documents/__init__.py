"""Documents: taking them in, keeping them as chunks, and the jobs that finish them."""
