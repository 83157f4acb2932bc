"""What the conformance run needs to be told about particular operators. Every file here is loaded."""
