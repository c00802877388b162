"""The ledger and its projections. All SQL is here."""
