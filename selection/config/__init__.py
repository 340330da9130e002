"""From the command line to a `Plan`: compose the config with Hydra, validate it, and build what it names."""
