"""Pure functions over text: terms, sentences, names, secrets."""
