"""The base URLs of the public services. Each is configurable, because publishers move their files."""

import re
from collections.abc import Mapping

from methylhouse.warehouse.errors import UnknownNameError, UsageError

DEFAULT_ADDRESSES = frozendict(
    gdc="https://api.gdc.cancer.gov",
    xena_gdc="https://gdc-hub.s3.us-east-1.amazonaws.com/download",
    xena_tcga="https://tcga-xena-hub.s3.us-east-1.amazonaws.com/download",
    geo="https://ftp.ncbi.nlm.nih.gov/geo",
    illumina="https://webdata.illumina.com/downloads/productfiles/humanmethylation450",
    zhou="https://github.com/zhou-lab/InfiniumAnnotationData/raw/main/Anno/HM450",
    zhou_ordering="https://github.com/zhou-lab/InfiniumAnnotation/raw/v8.1",
    array_controls="https://github.com/brj0/mepylome-data/raw/2151983325b0ef9c024af8b0acf178d539bca0d2/manifest_files_v0",
    ucsc="https://hgdownload.soe.ucsc.edu/goldenPath",
    hgnc="https://storage.googleapis.com/public-download-files/hgnc/tsv/tsv",
    string="https://stringdb-downloads.org/download",
    msigdb="https://data.broadinstitute.org/gsea-msigdb/msigdb/release",
    reactome="https://reactome.org/download/current",
    go="https://current.geneontology.org",
)


def merge_default_addresses(overrides: Mapping[str, str]) -> dict[str, str]:
    """Return the base URL of every service, without a trailing slash. `overrides` take precedence over the defaults.

    Raises:
        UnknownNameError: A key of `overrides` is not a service name.
        UsageError: A value of `overrides` is not an HTTP or HTTPS URL.
    """
    for service, address in overrides.items():
        if service not in DEFAULT_ADDRESSES:
            raise UnknownNameError("address", service, DEFAULT_ADDRESSES)
        if not is_address(address):
            raise UsageError(f"The address {service} must begin with http:// or https://, not {address!r}.")
    return {service: overrides.get(service, default).rstrip("/") for service, default in DEFAULT_ADDRESSES.items()}


def redact_credentials(text: str) -> str:
    """Remove `user:password@` from each URL in `text`: URLs are stored and logged where other users can read them."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def is_address(value: object) -> bool:
    """Return whether `value` is a string that starts with `http://` or `https://`."""
    return isinstance(value, str) and value.startswith(("http://", "https://"))
