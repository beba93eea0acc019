"""The finding and the step counts of an enrichment run."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import pandas as pd

from methylhouse.analyses.enrich.params import EnrichParams
from methylhouse.analyses.framework.result import Claim, Result, Step


class _TestFamily(NamedTuple):
    """A result table of tests, with the wording that the finding uses for it."""

    table_name: str
    significance_column: str
    set_noun: str
    direction: str
    build_labels: Callable[[pd.DataFrame], pd.Series]


def select_term_labels(terms: pd.DataFrame) -> pd.Series:
    """Return the more readable of each gene set's set_id and description: GMT files differ in which comes first."""
    descriptions = terms.description.fillna("").astype(str)
    is_readable = (descriptions != "") & (descriptions.str.contains(" ") | ~terms.set_id.str.contains(" "))
    return descriptions.where(is_readable, terms.set_id)


def _format_region_labels(regions: pd.DataFrame) -> pd.Series:
    return regions.region_set + " (" + regions.collection + ")"


_TEST_FAMILIES = (
    _TestFamily("terms", "enriched", "gene sets", "enriched", select_term_labels),
    _TestFamily("regions", "significant", "region sets", "enriched or depleted", _format_region_labels),
)


def summarize_enrichment(tables: Mapping[str, pd.DataFrame], params: EnrichParams) -> Result:
    """Return a result with `tables`, their finding and their step counts. It is stopped if no test is significant."""
    lists = tables["lists"]
    steps = [Step(f"List {row.list}", row.selected, f"of {row.tested:,} {row.kind}s") for row in lists.itertuples()]
    if not lists.selected.any():
        finding = "The list is empty, so there is nothing to test."
        claim = Claim(False, "there is no feature to test.")
        return Result(finding=finding, claim=claim, tables=tables, steps=steps, stopped_at="list")
    sentences, significant_count = [], 0
    for family in _TEST_FAMILIES:
        if (tests := tables.get(family.table_name)) is None:
            continue
        significant = tests[tests[family.significance_column]].sort_values("p", kind="stable")
        significant_count += len(significant)
        steps.append(Step(f"Tests of {family.set_noun}", len(tests)))
        steps.append(Step(f"{family.set_noun.capitalize()} {family.direction}", len(significant)))
        sentences.append(_describe_tests(family, significant, len(tests), params.fdr))
    if not sentences:
        sentences = [f"No loaded gene set has {params.min_size} to {params.max_size} of the tested genes."]
    stopped_at = None if significant_count else "enrichment"
    claim = Claim(significant_count > 0, f"{significant_count or 'none'} of the tests of sets pass the correction.")
    return Result(finding=" ".join(sentences), claim=claim, tables=tables, steps=steps, stopped_at=stopped_at)


def _describe_tests(family: _TestFamily, significant: pd.DataFrame, test_count: int, fdr: float) -> str:
    if significant.empty:
        return f"None of the {family.set_noun} is {family.direction} at a false discovery rate of {fdr:g}."
    top_test, top_label = significant.iloc[0], family.build_labels(significant).iloc[0]
    return (
        f"{len(significant):,} of {test_count:,} tests find {family.set_noun} {family.direction}, led by {top_label} "
        f"in the list {top_test.list}: {top_test.hits:,} hits where {top_test.expected:,.1f} were expected "
        f"(q = {top_test.q:.2g})."
    )
