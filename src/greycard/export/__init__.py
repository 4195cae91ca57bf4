"""Methods as ONNX, from pixels to illuminant, and a camera's colours for libcamera."""
