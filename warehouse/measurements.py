"""The registry of variable prefixes that name a measurement of a sample, such as `promoter:MLH1`."""

import re
from dataclasses import dataclass

from methylhouse.warehouse.assays import COPY_NUMBER, EXPRESSION, METHYLATION, MUTATIONS, Assay, FeatureType
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.quoting import quote_literal

_PROBE_PATTERN = re.compile(r"(cg|rs)\d+(_[BT][CO]\d+)?|ch\..+")
_GENE_KEYS = ("reference:genes",)
_PROMOTER_KEYS = ("reference:probes", "reference:islands", "reference:tss", *_GENE_KEYS)
GENE_LOCUS_KEYS = ("reference:gene-spans", "reference:tss", *_GENE_KEYS)
_COPY_NUMBER_GENES_SQL = """
    WITH parts AS (FROM _store.copy_number_parts WHERE cohort = {cohort} AND %s)
    SELECT gene FROM _store.gene_loci WHERE EXISTS (FROM parts WHERE batch_id IS NULL)
    UNION SELECT gene FROM _store.copy_number_rows SEMI JOIN parts USING (batch_id)"""


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """A variable prefix. Each query has the placeholder `{cohort}` for a SQL literal.

    Attributes:
        assay: The assay that a sample needs to have a value.
        feature_type: What follows the prefix.
        unit: What the value is, for labels.
        values_sql: Selects `sample_id` and `value` for the literal `{feature}`.
        features_sql: Selects the valid features.
        reference_keys: The input keys of the references that the value depends on.
        levels: The values of a categorical measurement, the reference level first.
        is_sparse: Whether `values_sql` returns values for any name, so that only `features_sql` can validate one.
    """

    assay: Assay
    feature_type: FeatureType
    unit: str
    values_sql: str
    features_sql: str
    reference_keys: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    is_sparse: bool = False

    def build_query(self, cohort: str, feature: str) -> str:
        """Build the query of `sample_id` and `value` for `feature`, a result of `match_feature`."""
        return self.values_sql.format(cohort=quote_literal(cohort), feature=quote_literal(feature))

    def match_feature(self, connection: Connection, cohort: str, feature: str) -> str:
        """Return the stored name of `feature`, in any case. A gene may be given as an alias or an ID.

        Raises:
            UsageError: The cohort lacks the assay.
            UnknownNameError: It has no such feature.
        """
        profile_sql = "SELECT count(*) FROM _store.all_aliquots WHERE cohort = ? AND assay = ?"
        if not connection.fetch_value(profile_sql, [cohort, self.assay.name]):
            raise UsageError(
                f"Cohort {cohort} has no {self.assay.name}, so the {self.unit} of {feature} is unknown. "
                f"Load it with `methylhouse ingest {self.assay.command_name}`."
            )
        stored_name = match_gene(connection, feature) if self.feature_type is FeatureType.GENE else feature
        if not self.is_sparse and connection.fetch_value(
            f"SELECT count(value) FROM ({self.build_query(cohort, stored_name)})"
        ):
            return stored_name
        features_sql = f"SELECT name FROM ({self.features_sql.format(cohort=quote_literal(cohort))}) f(name)"
        match_sql = f"{features_sql} WHERE lower(name) = lower($1) ORDER BY name = $1 DESC, name"
        if matches := connection.fetch_column(match_sql, [stored_name]):
            return str(matches[0])
        similar_names = connection.fetch_column(
            f"{features_sql} ORDER BY damerau_levenshtein(lower(name), lower(?)), name LIMIT 50", [feature]
        )
        raise UnknownNameError(f"{self.feature_type} with {self.unit} in cohort {cohort}", feature, similar_names)


_BETA = Measurement(
    assay=METHYLATION,
    feature_type=FeatureType.PROBE,
    unit="beta",
    values_sql="SELECT sample_id, beta AS value FROM main.methylation WHERE probe_id = {feature} AND cohort = {cohort}",
    features_sql="SELECT DISTINCT feature FROM _store.matrix WHERE assay = 'methylation' AND cohort = {cohort}",
)
_EXPRESSION = Measurement(
    assay=EXPRESSION,
    feature_type=FeatureType.GENE,
    unit="log2 expression",
    values_sql="""SELECT sample_id, log2_value AS value FROM main.expression
                  WHERE gene = {feature} AND cohort = {cohort}""",
    features_sql="SELECT DISTINCT gene FROM _store.gene_rows WHERE cohort = {cohort}",
    reference_keys=_GENE_KEYS,
)
MEASUREMENTS = frozendict(
    cpg=_BETA,
    promoter=Measurement(
        assay=METHYLATION,
        feature_type=FeatureType.GENE,
        unit="promoter methylation",
        values_sql="""SELECT sample_id, beta AS value FROM main.promoter_methylation
                      WHERE gene = {feature} AND cohort = {cohort}""",
        features_sql="SELECT DISTINCT gene FROM _store.promoter_rows WHERE cohort = {cohort}",
        reference_keys=_PROMOTER_KEYS,
    ),
    expression=_EXPRESSION,
    gene=_EXPRESSION,
    mutation=Measurement(
        assay=MUTATIONS,
        feature_type=FeatureType.GENE,
        unit="mutation status",
        values_sql="""SELECT sample_id, if(sample_id IN (
                          SELECT sample_id FROM main.counted_mutations WHERE gene = {feature} AND cohort = {cohort}
                      ), 'mutated', 'wild_type') AS value
                      FROM main.profiles WHERE assay = 'mutations' AND cohort = {cohort}""",
        features_sql="""SELECT symbol FROM _store.gene_keys
                        UNION SELECT gene FROM main.mutations WHERE gene IS NOT NULL AND cohort = {cohort}""",
        reference_keys=_GENE_KEYS,
        levels=("wild_type", "mutated"),
        is_sparse=True,
    ),
    copy_number=Measurement(
        assay=COPY_NUMBER,
        feature_type=FeatureType.GENE,
        unit="log2 copy ratio",
        values_sql="""SELECT sample_id, log2_ratio AS value FROM main.copy_number
                      WHERE gene = {feature} AND cohort = {cohort}""",
        features_sql=_COPY_NUMBER_GENES_SQL % "unit <> 'call'",
        reference_keys=GENE_LOCUS_KEYS,
    ),
    copy_number_call=Measurement(
        assay=COPY_NUMBER,
        feature_type=FeatureType.GENE,
        unit="copy number call",
        values_sql="SELECT sample_id, call AS value FROM main.copy_number WHERE gene = {feature} AND cohort = {cohort}",
        features_sql=_COPY_NUMBER_GENES_SQL % "true",
        reference_keys=GENE_LOCUS_KEYS,
    ),
)


def parse_measurement(name: str) -> tuple[Measurement, str] | None:
    """Split `name` into its measurement and its feature, or return None if it names no measurement."""
    prefix, _, feature = name.partition(":")
    if feature and prefix.lower() in MEASUREMENTS:
        return MEASUREMENTS[prefix.lower()], feature.strip()
    return (_BETA, name) if _PROBE_PATTERN.fullmatch(name) else None


def match_gene(connection: Connection, gene_id: str) -> str:
    """Return the current symbol of `gene_id`, or `gene_id` itself if the gene reference lacks it."""
    sql = """WITH requested AS (SELECT ?::VARCHAR AS gene_id, NULL::VARCHAR AS alias)
             SELECT gene FROM _store.match_genes('requested')"""
    return str(connection.fetch_value(sql, [gene_id]))
