"""Merging: local changes become shared events, and each record is computed from its shared events.

That sum is a pure function of the set of events, so their order and their repeats do not matter.
"""
