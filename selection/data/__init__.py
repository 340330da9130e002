"""Read a file or an embedded data set into a `Dataset`, and split its rows. `load.py` is the way in."""
