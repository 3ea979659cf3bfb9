"""Many runs at once: `tropism compare` and `tropism textbook`."""
