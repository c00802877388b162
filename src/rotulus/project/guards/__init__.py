"""Guards: rules that a person has chosen to enforce on the commands and paths of an agent's tool calls."""
