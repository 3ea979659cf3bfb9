"""A user's program and board file: loading, checking and compiling them."""
