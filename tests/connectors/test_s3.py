import pytest
from support.s3 import Keys

from rotulus.model.errors import Conflict, NotFound, Refused


def test_a_bucket_keeps_objects_and_names_its_failures(s3):
    bucket = s3.bucket
    for key in ("docs/a b.md", "docs/é.md", "docs-old/c.md", "other.md"):
        bucket.put(key, key.encode(), replace=False)
    assert {one.key for one in bucket.listed("docs/")} == {"docs/a b.md", "docs/é.md"}
    assert len(list(bucket.listed("docs"))) == 3
    assert bucket.get("docs/é.md") == "docs/é.md".encode()
    with pytest.raises(Conflict):
        bucket.put("other.md", b"again", replace=False)
    bucket.delete("other.md")
    with pytest.raises(NotFound):
        bucket.get("other.md")
    with pytest.raises(Refused, match="refuses the keys"):
        list(s3._replace(keys=Keys("rotulus-test", "wrong")).bucket.listed())
