"""Merging: what changed here becomes shared events, and a record is what its shared events add up to.

That sum is a pure function of the set of events, so their order and their repeats do not matter.
"""
