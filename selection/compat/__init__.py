"""All that exists only for an earlier release: old import paths, pickles, stored runs and their replays.

The rest of the package asks this folder, and never tests a run's format itself. A stored model is an instance of
today's classes, so two of those, `encoding.Encoding` and `encoding.Prepare`, keep defaults for what it lacks.
"""
