"""Episodes: stretches of work on one subject, derived from stored turns and from commits."""
