"""Calls every symbol with careless arguments. See docs/testing.md."""
