"""Reads the sequenced tumors and their mutations, and summarizes the tests."""

import pandas as pd
from scipy.special import betaincinv

from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Claim, Result
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.oncoprint.copy_number import tabulate_copy_number
from methylhouse.analyses.oncoprint.fit import compare_gene_frequencies, compare_gene_pairs
from methylhouse.analyses.oncoprint.params import OncoprintParams
from methylhouse.analyses.stats.grouping import convert_to_groups
from methylhouse.warehouse.assays import MUTATIONS
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.measurements import MEASUREMENTS, parse_measurement
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.variable_names import list_source_names

_MAX_NAMED_RESULTS = 5
_CALLS_SQL = """
    SELECT sample_id, gene, count(*) AS mutations,
           if(count(DISTINCT variant_class) > 1, 'multiple', coalesce(min(variant_class), 'unknown')) AS variant_class
    FROM counted_mutations WHERE cohort = $cohort AND gene IS NOT NULL GROUP BY ALL ORDER BY gene, sample_id"""


def run_analysis(inputs: Inputs, params: OncoprintParams, random_streams: RandomStreams) -> Result:
    """Count and test the mutated genes in one sequenced tumor per patient.

    Raises:
        UsageError: The cohort has no mutations, a gene is unknown, or `params.by` has fewer than two levels.
    """
    tracks = list(dict.fromkeys([*filter(None, [params.by]), *params.annotate]))
    samples = inputs.read_samples(MUTATIONS.name, columns=tracks, fields=()).set_index("sample_id", drop=False)
    inputs.record_step("Patients with a sequenced tumor", len(samples))
    calls = read_calls(inputs, samples.sample_id)
    patient_counts = calls.groupby("gene").size().sort_values(ascending=False, kind="stable")
    genes = _match_genes(inputs, params.genes) or list(patient_counts.index[: params.top])
    totals = calls.groupby("sample_id").mutations.agg(["size", "sum"]).reindex(samples.index, fill_value=0)
    levels = {name: convert_to_groups(samples[name]) for name in tracks}
    labels = levels[params.by].astype(object) if params.by else None
    tables = {
        "genes": tabulate_frequencies(patient_counts.reindex(genes, fill_value=0), len(samples)),
        "samples": samples[["sample_id", "patient_id"]].assign(mutations=totals["sum"], label=labels),
        "calls": calls[calls.gene.isin(genes)].drop(columns="mutations"),
        "annotations": _tabulate_annotations(levels),
        **tabulate_copy_number(inputs, genes, samples.index),
    }

    testable_genes = patient_counts.index[patient_counts >= params.min_mutated]
    tested_calls = calls[calls.gene.isin(testable_genes)].assign(is_mutated=True)
    is_mutated = tested_calls.pivot(index="gene", columns="sample_id", values="is_mutated")
    is_mutated = is_mutated.reindex(columns=samples.index).notna()
    shown, burden = is_mutated.loc[[gene for gene in genes if gene in testable_genes]], totals["size"].to_numpy()
    tests = {"pairs": compare_gene_pairs(shown, burden)} if len(shown) > 1 else {}
    if params.by:
        groups = levels[params.by].dropna()
        if groups.nunique() < 2:
            raise UsageError(t"{params.by} does not vary among the sequenced tumors. Set another {Option('by')}.")
        candidates = (shown if params.genes else is_mutated).drop(
            _list_grouping_genes(inputs, params.by), errors="ignore"
        )
        if len(candidates):
            group_burden = totals["size"][groups.index].to_numpy()
            tests["differences"] = compare_gene_frequencies(candidates[groups.index], group_burden, groups)
    finding = _describe_frequencies(tables["genes"])
    if not tests:
        finding += f" Too few genes are mutated in {params.min_mutated} or more patients for a test."
        return Result(finding=finding, tables=tables)
    # The verdict rests on both families of tests, so they share the false discovery rate.
    tests = {name: rows.assign(significant=rows.q < params.fdr / len(tests)) for name, rows in tests.items()}
    message = "Each test is within strata of the number of mutated genes."
    inputs.record_diagnostic(Diagnostic(name="burden", outcome="adjusted", message=message))
    return Result(
        finding=" ".join([finding, *_describe_tests(tests)]), claim=_build_claim(tests), tables=tables | tests
    )


def read_calls(inputs: Inputs, sample_ids: pd.Series) -> pd.DataFrame:
    """Read one row for each of `sample_ids` and gene in which it is mutated."""
    calls = inputs.run_query(_CALLS_SQL, reads=[Dependency.MUTATION_CALLS])
    return calls[calls.sample_id.isin(sample_ids)]


def _match_genes(inputs: Inputs, names: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(inputs.match_feature(MEASUREMENTS["mutation"], name) for name in names))


def _list_grouping_genes(inputs: Inputs, variable: str) -> list[str]:
    """Return the genes whose mutations define the groups, and so differ between them by construction."""
    measurements = filter(None, map(parse_measurement, list_source_names(variable)))
    return _match_genes(inputs, tuple(gene for measurement, gene in measurements if measurement.assay is MUTATIONS))


def tabulate_frequencies(counts: pd.Series, sequenced_count: int) -> pd.DataFrame:
    """Return the table `genes`, with Clopper and Pearson's limits."""
    table = counts.rename_axis("gene").reset_index(name="mutated")
    mutated, wild_type = table.mutated, sequenced_count - table.mutated
    return table.assign(
        rank=table.index + 1,
        sequenced=sequenced_count,
        frequency=mutated / sequenced_count,
        lower=betaincinv(mutated, wild_type + 1, 0.025).where(mutated > 0, 0),
        upper=betaincinv(mutated + 1, wild_type, 0.975).where(wild_type > 0, 1),
    )


def _tabulate_annotations(levels: dict[str, pd.Series]) -> pd.DataFrame:
    frames = [
        pd.DataFrame({"variable": name, "level": column.astype(object), "level_position": column.cat.codes}).dropna()
        for name, column in levels.items()
    ]
    return pd.concat(frames).reset_index() if frames else pd.DataFrame()


def _describe_frequencies(genes: pd.DataFrame) -> str:
    if genes.empty:
        return "No tumor has a non-synonymous mutation."
    top = genes.nlargest(3, "frequency")
    frequencies = ", ".join(f"{row.gene} in {row.frequency:.1%}" for row in top.itertuples())
    return f"Mutated among {genes.sequenced.iloc[0]:,} sequenced patients: {frequencies}."


def _describe_tests(tests: dict[str, pd.DataFrame]) -> list[str]:
    descriptions = []
    for name, rows in tests.items():
        for row in rows[rows.significant].head(_MAX_NAMED_RESULTS).itertuples():
            if name == "pairs":
                descriptions.append(f"{row.gene_a} and {row.gene_b} are {row.relation} (q = {row.q:.2g}).")
            else:
                direction = "more" if row.mutated > row.expected else "less"
                descriptions.append(f"{row.gene} is mutated {direction} often in {row.label} (q = {row.q:.2g}).")
    return descriptions


def _build_claim(tests: dict[str, pd.DataFrame]) -> Claim:
    nouns = {"pairs": "gene pairs", "differences": "comparisons between groups"}
    counts = " and ".join(f"{rows.significant.sum():,} of {len(rows):,} {nouns[name]}" for name, rows in tests.items())
    has_signal = any(rows.significant.any() for rows in tests.values())
    return Claim(has_signal, f"{counts} are significant, given the mutation burden.")
