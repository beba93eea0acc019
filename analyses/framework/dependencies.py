"""The stored inputs that an analysis can declare as read. A run is stale once one of its inputs has changed."""

from enum import Enum

from methylhouse.warehouse.assays import ASSAYS, COPY_NUMBER, EXPRESSION, METHYLATION, MUTATIONS
from methylhouse.warehouse.measurements import GENE_LOCUS_KEYS
from methylhouse.warehouse.variables import FIELD_KEYS, PROFILE_KEYS

_GENES = ("reference:genes",)
_TSS = ("reference:tss", *_GENES)
_PROBES = ("reference:probes", "reference:islands")
_SUBJECTS = ("subjects", "survival", *FIELD_KEYS.values(), *ASSAYS, *PROFILE_KEYS.values())


class Dependency(Enum):
    """A group of views and table macros, and the data behind them.

    Attributes:
        input_keys: The keys of that data in `_store.input_digests`.
        relations: The names that a query may read under this declaration, without the schema `main`.
    """

    BETAS = (METHYLATION.name,), (METHYLATION.name,)
    ARRAY_QC = (METHYLATION.name,), ("array_qc", "array_controls")
    PROMOTER_BETAS = (METHYLATION.name, *_PROBES, *_TSS), ("promoter_methylation", "promoter_methylation_within")
    LOG2_EXPRESSION = (EXPRESSION.name, *_GENES), (EXPRESSION.name,)
    MUTATION_CALLS = (
        (MUTATIONS.name, *_GENES),
        (MUTATIONS.name, "counted_mutations", "mutation_burden", "mutation_burden_over", "mutation_frequency"),
    )
    SEGMENTS = (COPY_NUMBER.name,), ("copy_number_segments", "copy_number_burden")
    GENE_COPY_NUMBER = (COPY_NUMBER.name, *GENE_LOCUS_KEYS), (COPY_NUMBER.name,)
    GENE_SPANS = GENE_LOCUS_KEYS, ("gene_spans",)
    SUBJECTS = _SUBJECTS, ("patients", "samples", "survival", "profiles", "pairs")
    PROGNOSIS_GROUPS = ("survival", FIELD_KEYS["t_stage"]), ("prognosis_groups",)
    CLINICAL_FILES = ("clinical", *_SUBJECTS), ("clinical", "purities", "survival_problems", "conflicts")
    SPLITS = ("splits", *_SUBJECTS), ("splits",)
    SCORES = ("scores",), ("scores", "current_scores")
    PROBES = _PROBES, ("probes",)
    PROBE_GENES = (*_PROBES, *_TSS), ("probe_genes", "promoter_probes", "promoter_probes_within")
    GENE_SYMBOLS = _GENES, ("_store.symbols", "_store.match_genes")
    TSS = _TSS, ("tss",)
    GENES = (*_TSS, "reference:cytobands"), ("genes",)
    NETWORK = ("reference:network", *_GENES), ("network",)
    GENE_SETS = ("reference:gene-sets", *_GENES), ("gene_sets",)
    MASKS = ("reference:mask", "reference:addresses", "runs:mask"), ("masks", "_store.design_masks")
    REGIONS = ("reference:regions", "reference:probes"), ("regions", "probe_regions")
    CELL_TYPES = ("reference:cell-types",), ("cell_types",)
    MODEL_TERMS = ("reference:model",), ("model_terms", "model_settings")

    def __init__(self, input_keys: tuple[str, ...], relations: tuple[str, ...]) -> None:
        self.input_keys, self.relations = input_keys, relations


def get_relation_keys(relation: str) -> set[str]:
    """Return the input keys behind a view or table macro.

    Args:
        relation: Its lowercase name, without the schema `main`. A name that no `Dependency` lists may read any loaded
            data, so it depends on all of it.
    """
    dependencies = [dependency for dependency in Dependency if relation in dependency.relations]
    # SCORES is omitted from the fallback: a run that stores scores would make itself stale.
    dependencies = dependencies or [dependency for dependency in Dependency if dependency is not Dependency.SCORES]
    return {key for dependency in dependencies for key in dependency.input_keys}
