"""From records to answers: search, links and context files."""
