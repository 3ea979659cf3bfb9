"""The host's side of `tropism sim`."""
