"""Texts and images to vectors, by pretrained encoders. Only `networks` needs PyTorch."""
