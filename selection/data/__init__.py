"""A file or an embedded set → a `Dataset`."""
