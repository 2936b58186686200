"""Networks, losses and the one training loop. `settings` and `prediction` load no PyTorch."""
