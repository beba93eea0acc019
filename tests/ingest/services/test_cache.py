from methylhouse.ingest.services.cache import sanitize_file_name


def test_file_name_cannot_leave_cache():
    assert [sanitize_file_name(name) for name in ("../../a b.tsv", "..", "x/")] == ["a_b.tsv", "download", "download"]
