import os
import sys
import time

import pytest
import serial

from tropism.errors import TropismError
from tropism_sim.endpoint import open_endpoint

needs_ptys = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no ptys")


def until(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return result


def notices(endpoint, connected):
    until(lambda: not endpoint.read() and endpoint.connected == connected)


@pytest.fixture(params=[pytest.param("pty", marks=needs_ptys), "socket"])
def endpoint(request, tmp_path):
    with open_endpoint(str(tmp_path / "robot") if request.param == "pty" else "socket://localhost:0") as end:
        yield end


def test_hosts_come_and_go_and_every_byte_arrives_unchanged(endpoint):
    for _ in range(2):
        assert endpoint.write(b"to nobody") == 9
        with serial.serial_for_url(endpoint.address, timeout=30) as host:
            notices(endpoint, connected=True)
            assert endpoint.write(bytes(range(256))) == 256
            assert host.read(256) == bytes(range(256))
            host.write(b"\x03\r\n")
            assert until(endpoint.read) == b"\x03\r\n"
        notices(endpoint, connected=False)


def test_a_host_that_does_not_read_never_blocks_a_write(endpoint):
    with serial.serial_for_url(endpoint.address) as host:
        notices(endpoint, connected=True)
        until(lambda: endpoint.write(bytes(100_000)) == 0)
        host.write(b"stop")
        assert until(endpoint.read) == b"stop"


@needs_ptys
def test_the_link_is_removed_and_a_stale_one_is_replaced(tmp_path):
    link = tmp_path / "robot"
    link.symlink_to("/dev/pts/999999")
    with open_endpoint(str(link)):
        assert link.is_char_device()
    assert not link.is_symlink()


@needs_ptys
def test_a_link_older_than_its_pty_is_stale(tmp_path):
    link = tmp_path / "robot"
    with open_endpoint(str(tmp_path / "other")) as other:
        link.symlink_to(os.readlink(other.address))
        os.utime(link, (0, 0), follow_symlinks=False)
        with open_endpoint(str(link)):
            assert os.readlink(link) != os.readlink(other.address)


@needs_ptys
def test_nothing_else_is_replaced(tmp_path):
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "unplugged").symlink_to(tmp_path / "ttyACM0")
    with open_endpoint(str(tmp_path / "running")):
        for name in ("notes", "unplugged", "running"):
            before = (tmp_path / name).lstat().st_ino
            with pytest.raises(TropismError, match="already exists"), open_endpoint(str(tmp_path / name)):
                pass
            assert (tmp_path / name).lstat().st_ino == before


@pytest.mark.parametrize(
    "address", ["socket://robot.invalid:7000", "socket://:70000", "rfc2217://localhost:0"]
)
def test_only_a_loopback_port_is_served(address):
    with pytest.raises(TropismError, match=r"socket://127\.0\.0\.1:PORT"), open_endpoint(address):
        pass


def test_a_port_in_use_is_named():
    with (
        open_endpoint("socket://") as first,
        pytest.raises(TropismError, match="Cannot listen on port"),
        open_endpoint(first.address),
    ):
        pass
