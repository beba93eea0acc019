"""Reads the inputs of `enrich`: the lists of a stored run, or one list in a file."""

from methylhouse.analyses.enrich.annotation import Annotation
from methylhouse.analyses.enrich.fit import fit_enrichment
from methylhouse.analyses.enrich.list_file import read_hit_list
from methylhouse.analyses.enrich.params import EnrichParams
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Hits, Result
from methylhouse.analyses.framework.spec import get_analysis, list_analyses
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
lazy from methylhouse.analyses.meta.hits import list_meta_hits


def run_analysis(inputs: Inputs, params: EnrichParams, random_streams: RandomStreams) -> Result:
    """Test the lists of `params.run`, or the list in `params.file`, against the loaded references.

    Raises:
        UsageError: Neither or both are set, or a required reference is not loaded.
    """
    if params.run is not None and params.file is None:
        hit_lists = _read_run_hits(inputs, params.run, params.where)
    elif params.file is not None and params.run is None:
        hit_lists = [read_hit_list(inputs, params.file, params)]
    else:
        raise UsageError(t"Set exactly one of {Option('run')} and {Option('file')}.")
    if all(hits.kind == "gene" for hits in hit_lists):
        inputs.require_reference("gene-sets")
    if any(hits.kind == "probe" or hits.from_probes for hits in hit_lists):
        inputs.require_reference("probes")
        if inputs.has_reference("gene-sets"):
            inputs.require_reference("tss")
    return fit_enrichment(hit_lists, Annotation(inputs.run_query, params.collections), params)


def _read_run_hits(inputs: Inputs, run_key: str, where: str | None) -> list[Hits]:
    source_run = inputs.read_run(run_key)
    load_hit_provider = get_analysis(source_run.analysis).load_hit_provider
    if load_hit_provider is None:
        supported_names = ", ".join(name for name, analysis in list_analyses().items() if analysis.load_hit_provider)
        raise UsageError(
            f"Run {run_key} is a run of {source_run.analysis}, which selects no genes or CpGs. "
            f"Name a run of {supported_names}."
        )
    if inputs.cohort not in (source_run.requested_cohorts or [source_run.cohort]):
        raise UsageError(
            t"Run {run_key} belongs to cohort {source_run.cohort}. Use {Option('cohort', source_run.cohort)}."
        )
    if where:
        raise UsageError(t"{Option('where')} cannot change the features that a stored run selected. Omit it.")
    if get_analysis(source_run.analysis).is_combination(source_run):
        return list_meta_hits(source_run)
    return load_hit_provider().list_hits(source_run)
