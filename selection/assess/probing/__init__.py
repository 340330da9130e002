"""Ask a fitted model about altered rows: with a feature shuffled, or set to one value."""
