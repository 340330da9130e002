"""Several runs side by side.

A "procedure" is a way of choosing a model: the settings of runs that differ only in their seed, its "repeats".
A "ranking" is the procedures on one data set and loss, best first.
"""
