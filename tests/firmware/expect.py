"""What plain `assert` lacks, for tests that also run on MicroPython."""


class raises:  # noqa: N801
    """`with raises(ValueError, "part of the message") as caught:`; afterwards `caught.error`."""

    def __init__(self, kind, text=""):
        self.kind = kind
        self.text = text
        self.error = None

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        assert kind is not None, f"nothing raised {self.kind}"
        if not issubclass(kind, self.kind):
            return False
        assert self.text in str(error), f"{self.text!r} is not in {str(error)!r}"
        self.error = error
        return True
