"""`anyprof capture` and the route behind XProf's capture button."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hlo_proto import field, fields, values
from served_profiles import gpu_profile
from support.profiler_service import answer, profiler_service, refusal, with_profile
from support.program import COMMAND, ROOT, anyprof, as_json, query
from support.server import LOGS, eventually, in_own_network, serve

PROFILE = gpu_profile(["add"], repeats=5000)


def options_in(request):
    return {number: value for number, value, _ in fields(values(request, 4)[0])}


def test_the_profile_becomes_a_run():
    with profiler_service(with_profile(PROFILE)) as service:
        flags = "-o logs --duration 250 --host_tracer_level 3 --device_tracer_level 0 --python_tracer_level 1"
        path = Path(anyprof("capture", service.address, *flags.split()).stdout.strip())

    host = service.address.replace(":", "_")
    assert re.fullmatch(rf"plugins/profile/\d{{4}}(_\d\d){{5}}/{host}.xplane.pb", str(path.relative_to(LOGS.resolve())))
    assert path.read_bytes() == PROFILE
    assert options_in(*service.requests) == {1: 1, 2: 3, 3: 0, 4: 1, 5: 1, 7: 1, 8: 0, 9: 250}


def test_several_programs_start_together_and_one_may_fail():
    with profiler_service(with_profile(PROFILE)) as good, profiler_service(refusal(13, "in%20use")) as bad:
        before_ns = time.time_ns()
        result = as_json("capture", f"{good.address},grpc://{bad.address}", code=6)

    assert len(result["files"]) == 1
    assert [(damage["path"], "in use" in damage["message"]) for damage in result["damage"]] == [(bad.address, True)]
    assert options_in(*good.requests)[8] == options_in(*bad.requests)[8] >= before_ns + 3 * 10**9


def test_it_tries_again():
    with profiler_service(answer(field(7, 1)), with_profile(PROFILE)) as service:
        assert len(as_json("capture", service.address, "--num_retry", 1)["files"]) == 1


def test_an_older_program_saves_the_profile_itself():
    def save(request):
        root, run, host = (values(request, number)[0].decode() for number in (5, 6, 7))
        Path(root, run).mkdir(parents=True)
        Path(root, run, f"{host}.xplane.pb").write_bytes(PROFILE)
        return answer(b"")

    with profiler_service(save) as service:
        (path,) = as_json("capture", service.address, "-o", "new/logs")["files"]
    assert Path(path).read_bytes() == PROFILE


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (refusal(13, "another session%1b[31m"), "status 13: another session"),
        (answer(field(7, 1)), "nothing happened"),
        (answer(b""), "its own machine"),
        (answer(field(8, PROFILE)[:-9]), "damaged"),
        (with_profile(PROFILE)[:30000], "closed the connection"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "the call failed"),
    ],
    ids=["refused", "empty", "kept", "damaged", "cut", "not gRPC"],
)
def test_a_failure_says_why_and_leaves_nothing(reply, reason):
    with profiler_service(reply) as service:
        said = anyprof("capture", service.address, "-o", "logs", code=4).stderr
    assert service.address in said and reason in said and "\x1b" not in said
    assert not LOGS.exists()


def test_a_bad_address():
    assert "HOST:PORT" in anyprof("capture", "localhost", code=4).stderr
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "cannot connect" in anyprof("capture", f"127.0.0.1:{unused.getsockname()[1]}", code=3).stderr


def test_the_route():
    with (
        serve() as server,
        profiler_service(with_profile(PROFILE), with_profile(PROFILE), refusal(14, "no")) as service,
    ):
        for count in (1, 2):
            assert "result" in server.json("capture_profile", service_addr=service.address, duration=5, worker_list="")
            assert [server.kernels(run) for run in server.json("runs")] == [["add"]] * count
        assert options_in(service.requests[0])[9] == 5

        for query_ in [{}, {"duration": "soon"}, {"is_tpu_name": "true"}]:
            reply = server.get("capture_profile", service_addr=service.address, **query_)
            assert reply.status == 500 and json.loads(reply.body)["error"]
        assert len(service.requests) == 3


def test_hanging_up_ends_a_capture_that_holds_up_nothing():
    with serve("--threads", 1) as server, profiler_service(None) as service:
        with server.connect() as connection:
            server.begin(connection, "capture_profile", service_addr=service.address)
            eventually(lambda: service.requests)
            assert server.json("runs") == []
        assert service.hung_up.wait(60)


TRAINING = """
import subprocess, sys, jax
jax.profiler.start_server(9999)
work = jax.jit(lambda x: x @ x)
work(x := jax.numpy.ones((200, 200)))
capture = subprocess.Popen([*sys.argv[1:], "capture", "localhost:9999", "-o", "logs", "--duration", "500"])
while capture.poll() is None:
    with jax.profiler.TraceAnnotation("work of the test"):
        work(x).block_until_ready()
sys.exit(capture.returncode)
"""


@pytest.mark.slow
def test_a_real_jax_program():
    environment = os.environ | {"PYTHONPATH": str(ROOT / "build" / "peers"), "JAX_PLATFORMS": "cpu"}
    subprocess.run(in_own_network(sys.executable, "-c", TRAINING, *COMMAND), env=environment, check=True, timeout=200)
    assert query(LOGS, "SELECT count(*) FROM slices WHERE name = 'work of the test'")[0][0] > 0
    assert "lambda" in anyprof("list_hlo_modules", LOGS).stdout
