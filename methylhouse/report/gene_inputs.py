"""The data of a gene page: one gene's probes, expression, mutations and follow-up in one cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.inputs import CANCER_TISSUES
from methylhouse.analyses.preprocessing.promoter_means import average_probes, encode_tissues
from methylhouse.warehouse.assays import MUTATIONS
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.quoting import quote_literal
from methylhouse.warehouse.subjects import Subjects
from methylhouse.warehouse.variables import get_outcome_columns

PROMOTER_WINDOW_BP = 1500

# The measure columns of `GenePageInputs.samples`.
BETA_COLUMN, EXPRESSION_COLUMN, MUTATED_COLUMN = MEASURE_COLUMNS = ("beta", "expression", "mutated")

_UNKNOWN_TISSUE = "unknown"


@dataclass(frozen=True, kw_only=True)
class GenePageInputs:
    """One gene in one cohort. Each table is queried on first use.

    Attributes:
        connection: The snapshot to query.
        cohort: The name of the cohort.
        symbol: The gene's current symbol.
        subjects: By sample ID: patient_id and tissue, and with an endpoint also days and event.
        endpoint: The survival endpoint, or None if the cohort has none.
        available_endpoints: Every endpoint of the cohort.
        where: The SQL condition that selected `subjects`.
        requested_probes: The probes whose mean beta represents the gene. If empty, its promoter probes do.
    """

    connection: Connection
    cohort: str
    symbol: str
    subjects: pd.DataFrame
    endpoint: str | None
    available_endpoints: Sequence[str]
    where: str | None
    requested_probes: Sequence[str]

    @classmethod
    def from_snapshot(
        cls,
        connection: Connection,
        cohort: str,
        symbol: str,
        endpoint: str | None,
        where: str | None,
        requested_probes: Sequence[str],
    ) -> Self:
        """Select the samples that match `where`. Without `endpoint`, use `os`, or else the cohort's first.

        Raises:
            UsageError: `endpoint` is unknown, or no sample matches.
        """
        subjects = Subjects(connection, cohort)
        endpoint = subjects.resolve_endpoint(endpoint, "os", *subjects.endpoints)
        outcome_columns = get_outcome_columns(endpoint)
        subjects_sql = subjects.build_query(list(outcome_columns), where)
        rows = connection.fetch_frame(f"FROM ({subjects_sql}) WHERE sample_id IS NOT NULL ORDER BY sample_id")
        if rows.empty:
            condition = f" that matches {where}" if where else ""
            raise UsageError(f"Cohort {cohort} has no sample{condition}.")
        rows = rows[["sample_id", "patient_id", "tissue", *outcome_columns]].rename(columns=outcome_columns)
        return cls(
            connection=connection,
            cohort=cohort,
            symbol=symbol,
            subjects=rows.set_index("sample_id").fillna({"tissue": _UNKNOWN_TISSUE}),
            endpoint=endpoint,
            available_endpoints=subjects.endpoints,
            where=where,
            requested_probes=requested_probes,
        )

    @cached_property
    def descriptors(self) -> list[str]:
        """The gene's full name and cytoband, as far as the references have them."""
        rows = self.connection.fetch_frame("SELECT name, cytoband FROM genes WHERE gene = ?", [self.symbol])
        return list(rows.stack().dropna())

    @cached_property
    def _probe_annotation(self) -> pd.DataFrame:
        return self.connection.fetch_frame(
            """SELECT probe_id, chrom, pos, g.tss_distance, island_relation,
                      probe_id IN (SELECT probe_id FROM promoter_probes WHERE gene = $gene) AS promoter,
                      probe_id IN (SELECT probe_id FROM masks) AS masked
               FROM probes LEFT JOIN (FROM probe_genes WHERE gene = $gene) g USING (probe_id)
               WHERE g.gene IS NOT NULL OR list_contains($requested::VARCHAR[], probe_id) ORDER BY pos""",
            {"gene": self.symbol, "requested": list(self.requested_probes)},
        ).set_index("probe_id")

    @cached_property
    def _cohort_betas(self) -> pd.DataFrame:
        """Betas of shape (samples of the cohort, measured probes). A requested probe must have values."""
        probe_list = ", ".join(map(quote_literal, [*self._probe_annotation.index, *self.requested_probes])) or "NULL"
        rows = self.connection.fetch_frame(
            f"FROM methylation WHERE cohort = $cohort AND probe_id IN ({probe_list})", {"cohort": self.cohort}
        ).dropna()
        measured_probes = set(rows.probe_id)
        if unmeasured_probes := set(self.requested_probes) - measured_probes:
            raise UnknownNameError("measured probe", min(unmeasured_probes), measured_probes)
        return rows.pivot(index="sample_id", columns="probe_id", values="beta")

    @cached_property
    def betas(self) -> pd.DataFrame:
        """Betas of shape (samples, measured probes). A requested probe without values raises `UnknownNameError`."""
        return self._cohort_betas.reindex(self.subjects.index)

    def _average_used_probes(self) -> pd.Series:
        """Return the mean of the used probes by sample ID, corrected for missing ones as in `promoter_methylation`."""
        betas = self._cohort_betas[self.probes.index[self.probes.used]]
        if betas.empty:
            return pd.Series(np.nan, self.subjects.index)
        samples = self.connection.fetch_frame("SELECT sample_id, tissue FROM samples WHERE cohort = ?", [self.cohort])
        tissue_codes = encode_tissues(samples.set_index("sample_id").tissue.loc[betas.index])
        means = average_probes(betas.to_numpy().T, np.zeros(betas.shape[1], dtype=int), tissue_codes)
        return pd.Series(means[0], betas.index).reindex(self.subjects.index)

    @cached_property
    def probes(self) -> pd.DataFrame:
        """The annotation of the measured probes, in genomic order. `used` marks those that represent the gene."""
        probes = self._probe_annotation.reindex(self.betas.columns).sort_values("pos")
        is_used = probes.index.isin(self.requested_probes) if self.requested_probes else probes.promoter.astype(bool)
        return probes.assign(used=is_used if is_used.any() else probes.tss_distance.abs() <= PROMOTER_WINDOW_BP)

    @cached_property
    def expression(self) -> pd.DataFrame:
        """By sample ID: unit and log2_value. Units are not comparable, so only the most common one is included."""
        return self._fetch_gene_rows(
            """WITH e AS (FROM expression WHERE cohort = $cohort AND gene = $gene)
               SELECT sample_id, unit, log2_value FROM e
               WHERE unit = (SELECT unit FROM e GROUP BY unit ORDER BY count(*) DESC, unit LIMIT 1)"""
        ).set_index("sample_id")

    @cached_property
    def mutation_calls(self) -> pd.DataFrame:
        """Every call in the selected samples, without the columns that are entirely missing."""
        calls = self._fetch_gene_rows(
            """SELECT * EXCLUDE (cohort, gene, gene_id, genome) FROM mutations
               WHERE cohort = $cohort AND gene = $gene ORDER BY ALL"""
        )
        return calls[calls.sample_id.isin(self.subjects.index)].dropna(axis=1, how="all")

    @cached_property
    def copy_number(self) -> pd.DataFrame:
        """By sample ID: log2_ratio, call and basis."""
        sql = "SELECT sample_id, log2_ratio, call, basis FROM copy_number WHERE cohort = $cohort AND gene = $gene"
        return self._fetch_gene_rows(sql).set_index("sample_id")

    @cached_property
    def samples(self) -> pd.DataFrame:
        """`subjects` with the `MEASURE_COLUMNS`, log2_ratio and call, each NaN in a sample without that assay."""
        mutation_status = self._fetch_gene_rows(
            """SELECT sample_id, (sample_id IN (SELECT sample_id FROM counted_mutations
                                                WHERE cohort = $cohort AND gene = $gene))::INTEGER AS mutated
               FROM profiles WHERE cohort = $cohort AND assay = $assay""",
            assay=MUTATIONS.name,
        )
        measures = {
            BETA_COLUMN: self._average_used_probes(),
            EXPRESSION_COLUMN: self.expression.log2_value,
            MUTATED_COLUMN: mutation_status.set_index("sample_id").mutated,
            "log2_ratio": self.copy_number.log2_ratio,
            "call": self.copy_number.call,
        }
        return self.subjects.assign(**measures).astype(dict.fromkeys(measures, float))

    def select_samples(self, *measures: str, tissue: str = "tumor") -> pd.DataFrame:
        """Return each patient's first sample of `tissue` that has all `measures`.

        A patient without a primary tumor contributes a recurrence or a metastasis.
        If no sample has a known tissue, every sample counts as a tumor.
        """
        samples = self.samples.dropna(subset=list(measures))
        tissues = [tissue]
        if tissue == "tumor":
            tissues = [_UNKNOWN_TISSUE] if (self.samples.tissue == _UNKNOWN_TISSUE).all() else list(CANCER_TISSUES)
        candidates = pd.concat([samples[samples.tissue == name] for name in tissues])
        return candidates.drop_duplicates("patient_id").sort_index()

    def _fetch_gene_rows(self, sql: str, **parameters: str) -> pd.DataFrame:
        """Run a query that refers to `$cohort` and `$gene`."""
        return self.connection.fetch_frame(sql, {"cohort": self.cohort, "gene": self.symbol, **parameters})
