"""The live page of `sim --watch` and `monitor --watch`."""
