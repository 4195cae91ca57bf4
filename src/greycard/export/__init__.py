"""Models as ONNX graphs, recorded from the same code that runs them in NumPy."""
