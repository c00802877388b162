"""From what happened to facts: screening, extracting and reconciling."""
