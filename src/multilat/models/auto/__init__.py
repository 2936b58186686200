"""The default model: it plans a route, tunes on a pilot, solves and calibrates."""
