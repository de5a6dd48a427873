"""Each kind of store against a server that others wrote, in a network namespace, with made-up keys."""

import base64
import hashlib
import hmac
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlencode

import pytest

from served_profiles import gpu_profile
from support.program import anyprof, as_json, generate
from support.server import eventually, put_run
from support.stores import KEY, KEY_ID, contents, forget_the_cloud, relay_to, use_s3
from support.tools import own_network, serving, tool

pytestmark = pytest.mark.slow

PORT = 9000
AZURE_KEY = base64.b64encode(KEY.encode()).decode()


@pytest.fixture(autouse=True)
def surroundings(monkeypatch, tmp_path):
    forget_the_cloud(monkeypatch, tmp_path)
    generate("synth_msprof.py", "local/PROF_1")
    for number in range(5):
        put_run("run", Path("local"), **{f"host{number}": gpu_profile([f"k{number}"])})
    with own_network():
        yield


def rclone(*arguments):
    return subprocess.run(["rclone", "--config=", *arguments], capture_output=True).returncode == 0


def read_and_write(url, remote):
    assert eventually(lambda: rclone("copy", "local", f"{remote}/logs"))
    local = anyprof("local", "--json").stdout
    assert anyprof(f"{url}/logs", "--json").stdout == local.replace('"local/', f'"{url}/logs/')
    assert as_json("get_hosts", f"{url}/logs/plugins/profile/run/host0.xplane.pb") == as_json("get_hosts", "local")
    anyprof(f"{url}/none", code=3)

    (capture,) = as_json("export", f"{url}/logs/PROF_1", "-o", f"{url}/results")["captures"]
    assert rclone("copy", f"{remote}/results", "back")
    assert {f"{url}/results/{name}": len(data) for name, data in contents("back").items()} == {
        file["path"]: file["bytes"] for file in capture["files"]
    }


def refusal(url):
    said = anyprof(url, code=7, timeout=30).stderr
    assert KEY not in said and AZURE_KEY not in said
    return said


def test_s3_on_seaweedfs(monkeypatch, tmp_path):
    identity = {"name": "me", "credentials": [{"accessKey": KEY_ID, "secretKey": KEY}], "actions": ["Admin"]}
    Path("s3.json").write_text(json.dumps({"identities": [identity]}))
    Path("data").mkdir()
    for number in range(1100):  # A page holds 1,000, and these come before the profiles.
        Path(f"local/{number}.txt").touch()

    flags = f"-dir=data -ip=127.0.0.1 -master.volumeSizeLimitMB=16 -s3 -s3.port={PORT} -s3.config=s3.json"
    remote = (
        f":s3,provider=Other,endpoint='http://127.0.0.1:{PORT}',access_key_id={KEY_ID},secret_access_key={KEY}:bucket"
    )
    with serving(PORT, tool("weed"), "server", *flags.split(), "-master.telemetry=false"), relay_to(PORT) as relay:
        use_s3(monkeypatch, relay.server_port)
        read_and_write("s3://bucket", remote)
        assert any("marker=" in path or "continuation-token=" in path for _, path in relay.requests)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another-secret")
        assert "403" in refusal("s3://bucket/logs")


def shared_access_signature():
    fields = {"sp": "rl", "se": "2999-01-01T00:00:00Z", "sv": "2018-11-09", "sr": "c"}
    signed = ["rl", "", fields["se"], "/blob/me/box", "", "", "", fields["sv"], "c", *[""] * 6]
    signature = hmac.digest(KEY.encode(), "\n".join(signed).encode(), hashlib.sha256)
    return urlencode(fields | {"sig": base64.b64encode(signature)})


def test_azure_on_azurite(monkeypatch):
    flags = f"--blobHost 127.0.0.1 --blobPort {PORT} --inMemoryPersistence --disableTelemetry --skipApiVersionCheck"
    endpoint = f"http://127.0.0.1:{PORT}/me"

    def connect(credential):
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", f"AccountName=me;BlobEndpoint={endpoint};{credential}")

    with serving(PORT, tool("azurite-blob"), *flags.split(), env=os.environ | {"AZURITE_ACCOUNTS": f"me:{AZURE_KEY}"}):
        connect(f"AccountKey={AZURE_KEY}")
        monkeypatch.setenv("RCLONE_AZUREBLOB_LIST_CHUNK", "4")
        read_and_write("az://box", f":azureblob,account=me,key='{AZURE_KEY}',endpoint='{endpoint}':box")
        ops = as_json("local")["top_ops"]
        assert as_json("abfs://box@me.dfs.core.windows.net/logs")["top_ops"] == ops

        anyprof("cache", "clear")
        connect(f"SharedAccessSignature={shared_access_signature()}")
        assert as_json("az://box/logs")["top_ops"] == ops
        connect(f"SharedAccessSignature={shared_access_signature().replace('sp=rl', 'sp=rwl')}")
        assert "403" in (said := refusal("az://box/logs")) and "sig=" not in said
        connect("AccountKey=YW5vdGhlcg==")
        assert "403" in refusal("az://box/logs")
    assert "refused" in refusal("az://box/logs")


class TokenService(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.asked = True
        self.send_response_only(200 if self.server.grants else 400)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        granted = {"access_token": "made-up", "token_type": "Bearer", "expires_in": 3600}
        self.wfile.write(json.dumps(granted if self.server.grants else {"error": "invalid_grant"}).encode())


def test_gcs_on_an_emulator(monkeypatch):
    flags = f"start --host=127.0.0.1 --port={PORT} --in-memory --default-bucket=bucket"
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"127.0.0.1:{PORT}")
    with (
        serving(PORT, sys.executable, "-m", "gcp_storage_emulator", *flags.split()),
        HTTPServer(("127.0.0.1", 0), TokenService) as tokens,
    ):
        read_and_write("gs://bucket", f":gcs,anonymous,endpoint='http://127.0.0.1:{PORT}/storage/v1/':bucket")

        threading.Thread(target=tokens.serve_forever, daemon=True).start()
        key = subprocess.run(["openssl", "genrsa", "2048"], check=True, capture_output=True, text=True).stdout
        account = {"type": "service_account", "client_email": "test@localhost", "private_key": key}
        Path("key.json").write_text(json.dumps(account | {"token_uri": f"http://127.0.0.1:{tokens.server_port}"}))
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "key.json")
        tokens.grants = True
        assert as_json("gs://bucket/logs")["top_ops"] == as_json("local")["top_ops"] and tokens.asked
        tokens.grants = False
        assert "invalid_grant" in refusal("gs://bucket/logs")
        tokens.shutdown()
