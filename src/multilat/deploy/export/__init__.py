"""A model as one graph, from tensors to probabilities and labels, in ONNX or PyTorch's formats."""
