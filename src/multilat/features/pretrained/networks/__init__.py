"""Pretrained encoders as PyTorch modules. Import this only after checking for the extra."""
