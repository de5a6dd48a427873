"""Stands in for a program's gRPC profiler service on loopback, with just enough HTTP/2 for one call."""

import socket
import struct
import threading
from contextlib import contextmanager, suppress

from hlo_proto import field

DATA, HEADERS, SETTINGS = 0, 1, 4
END_STREAM, END_HEADERS, ACK = 1, 4, 1


def frame(kind, flags, payload=b"", stream=1):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def headers(pairs, flags=0):
    literals = (bytes([0, len(name)]) + name.encode() + bytes([len(value)]) + value.encode() for name, value in pairs)
    return frame(HEADERS, END_HEADERS | flags, b"".join(literals))


OPENING = frame(SETTINGS, 0, stream=0) + frame(SETTINGS, ACK, stream=0)
ACCEPTED = [(":status", "200"), ("content-type", "application/grpc")]


def answer(message):
    data = struct.pack(">BI", 0, len(message)) + message
    frames = b"".join(frame(DATA, 0, data[at : at + 16384]) for at in range(0, len(data), 16384))
    return OPENING + headers(ACCEPTED) + frames + headers([("grpc-status", "0")], END_STREAM)


def with_profile(space):
    return answer(field(8, space))


def refusal(status, explanation):
    return OPENING + headers([*ACCEPTED, ("grpc-status", str(status)), ("grpc-message", explanation)], END_STREAM)


class Service:
    def __init__(self, listener):
        self.listener = listener
        self.address = f"127.0.0.1:{listener.getsockname()[1]}"
        self.requests = []
        self.hung_up = threading.Event()

    def read_request(self, stream):
        assert stream.read(24).startswith(b"PRI * HTTP/2.0")
        while True:
            head = stream.read(9)
            payload = stream.read(int.from_bytes(head[:3], "big"))
            if head[3] == DATA and payload:
                return payload[5:]

    def run(self, replies):
        for reply in replies:
            with suppress(OSError), self.listener.accept()[0] as client, client.makefile("rb") as stream:
                self.requests.append(request := self.read_request(stream))
                if reply is not None:
                    client.sendall(reply(request) if callable(reply) else reply)
                    client.shutdown(socket.SHUT_WR)
                stream.read()
            self.hung_up.set()


@contextmanager
def profiler_service(*replies):
    """Answers one call with each reply: bytes, a function of the request, or None for silence."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        service = Service(listener)
        threading.Thread(target=service.run, args=(replies,), daemon=True).start()
        yield service
