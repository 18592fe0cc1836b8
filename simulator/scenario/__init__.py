"""The schema of a scenario file, its TOML form and its migrations."""
