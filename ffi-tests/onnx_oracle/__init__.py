"""What ONNX's operators should give."""
