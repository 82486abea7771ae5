"""The shim's tests."""
