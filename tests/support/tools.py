"""Other people's programs that tests need, and a network in which they can reach nothing else."""

import ctypes
import fcntl
import os
import shutil
import socket
import struct
import subprocess
from contextlib import contextmanager, suppress

import pytest

from support.program import ROOT
from support.server import eventually

CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1


def lacking(reason):
    (pytest.fail if os.environ.get("ANYPROF_REQUIRE_CORPUS") else pytest.skip)(reason)


def tool(name):
    """The one that `./dev` installed, or else the system's."""
    folders = [*(ROOT / "build").glob("tools/*/bin"), ROOT / "build/node_modules/.bin", os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or lacking(f"{name} is not installed")


@contextmanager
def own_network():
    """Moves this thread, and whatever it starts, into a network namespace that has only loopback."""
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "unshare"):
        lacking("network namespaces need Linux")

    with open("/proc/thread-self/ns/net") as outside:
        if libc.unshare(CLONE_NEWNET):
            lacking("network namespaces need root, or `unshare -r`")
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))
            yield
        finally:
            libc.setns(outside.fileno(), CLONE_NEWNET)


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def serving(port, *command, **options):
    """Runs a server for as long as the block does."""
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(list(map(str, command)), **quiet | options)
    try:
        eventually(lambda: listens(port) or process.poll() is not None)
        assert process.poll() is None, command
        yield process
    finally:
        process.kill()
        process.wait()
