"""The settings in `config.toml` and in environment variables."""
