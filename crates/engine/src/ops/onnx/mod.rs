//! ONNX's operators, as of opset 22.
