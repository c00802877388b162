"""What every feature builds on: values, the store, access rules, text, settings, jobs and erasure."""
