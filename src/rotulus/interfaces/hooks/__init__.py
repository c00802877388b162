"""The entry point that agents and git call, with a process for each event."""
