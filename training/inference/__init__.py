"""Using a trained model: timelines, energy, the live view and ONNX."""
