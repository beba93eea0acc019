"""Classification of a matrix's columns into samples and others: IDs, coordinates, statistics and test results."""

import re
from collections.abc import Sequence

from methylhouse.ingest.formats import geo
from methylhouse.ingest.table import Table, normalize_column_name

# The patterns match whole normalized names. Short words count only alone, since SD_01 or 30_min may name a sample.
_FEATURE_PREFIX = r"(?:(?:gene|transcript|tx|cds|exon|exonic|probe|cpg|feature|genomic|chrom|chr|eff|effective)_?)*"
_ANNOTATION_PATTERN = re.compile(
    rf"{_FEATURE_PREFIX}(?:chr|chrm|chrom|chromosome|seqnames?|start|beg|begin|end|stop|pos|position|coordinate|"
    r"mapinfo|strand|tss|length|len|width|size|gc|version|index|number|ids?)"
    r"(?:_?(?:name|pos|position|site|bp|kb|content|percent|hg\d\d|grch\d\d|3[678]))*|"
    r"(?:\w+_)?(?:entrez|ncbi|hgnc|ensembl|refseq|uniprot|unigene|omim|ucsc)[a-z_]*|"
    r"(?:egid|tax_?id|locus_?link|locus_id|address_?[ab]?(?:_id)?|genome_build|infinium_design_type)|"
    r"(?:percent|pct|percentage_gene)_gc(?:_content)?|(?:n|num)_(?:exons|transcripts|probes|cpgs|samples)|"
    r"(?:dist|distance)(?:_to)?_tss|row(?:_?(?:id|names?|number|num))?|unnamed_0|rank"
)
_BARE_STATISTIC_PATTERN = re.compile(
    r"(?:row_?|grand_)?(?:mean|median|sd|std|se|sem|var|cv|min|max|minimum|maximum|sum|total|iqr|mad|range)s?"
    r"(?:_(?:counts?|reads|expr|expression|beta|tpm|fpkm|all))?|std_?(?:dev|err|error)|ave_?expr|log_?cpm|dispersion"
)
_GROUP_STATISTIC_PATTERN = re.compile(
    r"(?:\w+_)?(?:(?:base|row)?mean[ab]?|median|average|avg|stdev|stddev|variance|standard_(?:deviation|error))"
    r"(?:_\w+)?"
)
_SPREAD_PATTERN = re.compile(r"\w+_(?:sd|se|sem|std)|(?:sd|se|sem|std)_\w+")  # beside means only: SD is also a response
_MEASURE_PATTERN = re.compile(r"(?:\w+_)?avg_(?:beta|signal)(?:_\d+)?|\w+_average_beta")  # averages over beads
_TEST_RESULT_PATTERN = re.compile(
    r"(?:\w+_)?(?:log_?(?:2|10)?_?(?:fc|fold_?change|ratio)|fold_?change|lfc(?:se)?|p_?adj(?:ust(?:ed)?)?|"
    r"adj(?:usted)?_?p(?:_?val(?:ue)?)?|q_?val(?:ue)?s?|fdr|bonferroni|delta_?beta|diff_?score|"
    r"(?:t|z|f|test|wald)_?stat(?:istic)?|log_?10_?p)(?:_\w+)?|fc|stat|statistic|diff|difference|delta|z_?score"
)
_P_VALUE_PATTERN = re.compile(r"(?:\w+_)?(?:detection_?|det_?)?p_?val(?:ue)?s?(?:_\w+)?|(?:\w+_)?detection(?:_p)?")
_MIN_AVERAGED_SAMPLES = 3


def select_sample_columns(table: Table, columns: Sequence[int]) -> list[int]:
    """Return those of `columns` that hold a sample's values, judging by their names.

    In a GEO series, these are the columns that the series lists.
    """
    if accessions := geo.list_accessions(table):
        listed_columns = [column for column in columns if accessions.intersection(table.keys[column].split("_"))]
        if listed_columns:
            return listed_columns
    has_tests = has_test_results(table)
    candidates = [
        column
        for column in columns
        if not _is_reserved_name(table.keys[column]) and not _is_statistic_symbol(table, column, has_tests=has_tests)
    ]
    samples = [column for column in candidates if not _is_group_statistic(table.keys[column])]
    if len(samples) < len(candidates):
        samples = [column for column in samples if not _SPREAD_PATTERN.fullmatch(table.keys[column])]
    if not samples and not has_tests and len(candidates) >= _MIN_AVERAGED_SAMPLES:
        # Names such as S1_mean, S2_mean and S3_mean are samples whose replicates were averaged.
        return candidates if len({table.keys[column].rpartition("_")[2] for column in candidates}) == 1 else []
    return samples


def has_test_results(table: Table) -> bool:
    """Test whether `table` has a column of a differential test, other than a raw p value."""
    return any(map(is_test_result, table.keys))


def is_test_result(key: str) -> bool:
    """Test whether the normalized name `key` is that of a fold change, a test statistic or an adjusted p value."""
    return bool(_TEST_RESULT_PATTERN.fullmatch(key))


def is_summary_name(name: str) -> bool:
    """Test whether the row label `name` is that of a statistic over all samples, such as "Mean"."""
    key = normalize_column_name(name)
    return bool(_BARE_STATISTIC_PATTERN.fullmatch(key)) or key in ("average", "avg", "stdev", "variance")


def _is_reserved_name(key: str) -> bool:
    patterns = (_ANNOTATION_PATTERN, _BARE_STATISTIC_PATTERN, _TEST_RESULT_PATTERN, _P_VALUE_PATTERN)
    return any(pattern.fullmatch(key) for pattern in patterns)


def _is_group_statistic(key: str) -> bool:
    return bool(_GROUP_STATISTIC_PATTERN.fullmatch(key)) and not _MEASURE_PATTERN.fullmatch(key)


def _is_statistic_symbol(table: Table, column: int, *, has_tests: bool) -> bool:
    """Test for the one-letter statistics of limma and edgeR. A capital letter may be a sample, so context decides."""
    name = table.header[column]
    if name == "p" or (has_tests and name in ("t", "z", "q", "P")):
        return True
    is_statistic = name in ("F", "LR") or (name == "B" and "t" in table.header)
    return has_tests and is_statistic and column > 1 and _is_reserved_name(table.keys[column - 1])
