"""Array primitives: the only code on the closed-form path that tells NumPy from PyTorch."""
