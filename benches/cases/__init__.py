"""What is timed. Every file here is loaded."""
