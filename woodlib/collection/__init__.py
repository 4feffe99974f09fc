"""A collection of labelled images: read from a manifest, a folder or an .h5 file, and audited."""

from woodlib.collection.draft import draft_manifest
from woodlib.collection.load import check_collection, load_collection
from woodlib.collection.problems import Problem
from woodlib.collection.report import Report
from woodlib.collection.table import Collection
from woodlib.collection.taxonomy import congo_table

__all__ = [
    "Collection",
    "Problem",
    "Report",
    "check_collection",
    "congo_table",
    "draft_manifest",
    "load_collection",
]
