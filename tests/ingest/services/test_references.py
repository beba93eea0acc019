import gzip
import io
import zipfile

from methylhouse.ingest.services import references


def test_go_sets_include_descendants_and_omit_negations(mock_server, loopback_downloader):
    """The address is from geneontology/go-announcements#1153."""
    mock_server.files["/go/ontology/go-basic.obo"] = (
        b"[Term]\nid: GO:1\nname: cell cycle\n\n[Term]\nid: GO:2\nname: mitosis\nis_a: GO:1 ! cell cycle\n\n"
        b"[Term]\nid: GO:3\nname: anaphase\nrelationship: part_of GO:2 ! mitosis\nrelationship: regulates GO:4\n"
    )
    annotations = [("A", "", "GO:3", "P"), ("B", "", "GO:1", "P"), ("C", "NOT|x", "GO:2", "P"), ("D", "", "GO:1", "F")]
    lines = ["db\tid\t{}\t{}\t{}\tref\tIDA\t\t{}\trest\n".format(*annotation) for annotation in annotations]
    mock_server.files["/go/annotations/gaf/HUMAN-uniprot.gaf.gz"] = gzip.compress(
        "".join(["!gaf-version: 2.2\n", *lines]).encode()
    )
    gmt_text = references.list_reference_sources("hg19", [])[-1].download(loopback_downloader).path.read_text()
    assert gmt_text == "cell cycle\tGO:1\tA\tB\nmitosis\tGO:2\tA\nanaphase\tGO:3\tA\n"


def test_reactome_archive_is_extracted(mock_server, loopback_downloader):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("ReactomePathways.gmt", "Repair\tR-1\tMLH1\n")
    mock_server.files["/reactome/ReactomePathways.gmt.zip"] = buffer.getvalue()
    assert (
        references.list_reference_sources("hg38", [])[-2].download(loopback_downloader).path.read_text()
        == "Repair\tR-1\tMLH1\n"
    )
