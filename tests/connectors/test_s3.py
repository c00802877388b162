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
