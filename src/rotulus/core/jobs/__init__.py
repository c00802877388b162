"""Background work: the job runner, in a thread or in a detached process."""
