import pytest

from fake_machine import FakeBoard


@pytest.fixture
def fake(monkeypatch, request):
    """A fake RP2040, or the chip that the test names by indirect parametrisation."""
    return FakeBoard(monkeypatch, getattr(request, "param", "RP2040"))
