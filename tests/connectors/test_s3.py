import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

import pytest
from support.s3 import Keys

from rotulus.core.values.errors import Conflict, NotFound, Refused


def test_a_bucket_keeps_objects_and_names_its_failures(s3):
    bucket = s3.bucket
    for key in ("docs/a b.md", "docs/é.md", "docs-old/c.md", "other.md"):
        bucket.put(key, key.encode(), replace=False)
    assert {one.key for one in bucket.list_objects("docs/")} == {"docs/a b.md", "docs/é.md"}
    assert len(list(bucket.list_objects("docs"))) == 3
    assert bucket.get("docs/é.md") == "docs/é.md".encode()
    with pytest.raises(Conflict):
        bucket.put("other.md", b"again", replace=False)
    bucket.delete("other.md")
    with pytest.raises(NotFound):
        bucket.get("other.md")
    with pytest.raises(Refused, match="refuses the keys"):
        list(s3._replace(keys=Keys("rotulus-test", "wrong")).bucket.list_objects())


def test_the_connector_follows_a_prefix(s3, connected):
    bucket = s3.bucket
    for key in ("docs/a.md", "docs/b.txt", "docs/c.exe", "other.md"):
        bucket.put(key, f"Text of {key}".encode())
    keys = {"access-key-id": s3.keys.id, "secret-access-key": s3.keys.secret}
    assert connected.add("s3", {"bucket": s3.name, "endpoint": s3.endpoint, "prefix": "docs/", **keys}).added == 2
    bucket.put("docs/a.md", b"Quokkas nap.")
    bucket.delete("docs/b.txt")
    assert connected.changes() == (0, 1, 1)
    assert connected.sync(**{"secret-access-key": "wrong"}).code == "unauthenticated"
    assert connected.texts == {"docs/a.md": "Quokkas nap."}


@pytest.fixture
def odd_keys():
    """SeaweedFS keeps keys as paths, so these are served as the reference for ListObjectsV2 and GetObject says."""
    keys = ["docs//a.md", "docs/a.md", "/b.md", "docs/c +%.md"]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            listed = (f"<Contents><Key>{quote(k)}</Key><Size>9</Size><ETag>1</ETag></Contents>" for k in keys)
            body = f"<ListBucketResult><EncodingType>url</EncodingType>{''.join(listed)}</ListBucketResult>"
            if "list-type=2" not in self.path:
                body = f"Text of {unquote(self.path.removeprefix('/shop/'))}"
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", keys
        server.shutdown()


def test_a_key_need_not_be_a_path_and_the_machines_profile_is_not_used(odd_keys, connected, monkeypatch):
    endpoint, keys = odd_keys
    monkeypatch.setenv("AWS_PROFILE", "not-there")
    run = connected.add("s3", {"bucket": "shop", "endpoint": endpoint, "access-key-id": "a", "secret-access-key": "b"})
    assert (run.status, run.failures) == ("done", [])
    assert connected.texts == {key: f"Text of {key}" for key in keys}
