"""Ship a model: export, distillation, INT8 and the server."""
