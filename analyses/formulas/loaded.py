"""Formulas from `reference load model`.

The file of a published model gives only coefficients, so the model is recognized by them and gets its published method.
"""

import hashlib
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.formulas.formula import Formula, list_published_formulas, load_published_formula, parse_fields
from methylhouse.warehouse.assays import EXPRESSION, METHYLATION
from methylhouse.warehouse.errors import UsageError

_PROBE_ID_PATTERN = re.compile(r"(cg|rs)\d+|ch\..+")
_ROUNDING_TOLERANCE = 0.005  # relative; copies of a model are rounded differently
_OUTPUT_BY_TRANSFORM = frozendict(horvath="age", logistic="probability")


class RestrictedModel(NamedTuple):
    """A published model whose license does not allow shipping its coefficients.

    Attributes:
        aliases: Its usual names, in lowercase without punctuation.
        probe_digest: The start of the SHA-256 of its sorted probe IDs, joined by spaces.
        coefficient_norm: The sum of its absolute coefficients.
        fields: Its attributes of `Formula`.
    """

    aliases: tuple[str, ...]
    probe_digest: str
    coefficient_norm: float
    fields: Mapping[str, Any]


RESTRICTED_MODELS = (
    RestrictedModel(
        ("phenoage", "levine"),
        "78dd9bbb754cd093",
        3490.3,
        frozendict(
            source="PhenoAge of Levine et al. (2018)",
            output="age",
            intercept=60.664,
            caveat="PhenoAge was fitted to blood, and estimates a phenotypic age, not the chronological one.",
        ),
    ),
    RestrictedModel(
        ("horvath2", "skinblood"),
        "855de7105f19c368",
        57.659,
        frozendict(
            source="The skin and blood clock of Horvath et al. (2018)",
            output="age",
            transform="horvath",
            intercept=-0.447119319,
        ),
    ),
    RestrictedModel(
        ("mgmtstp27", "mgmt", "stp27"),
        "180a24c573801d25",
        1.4536,
        frozendict(
            source="MGMT-STP27 of Bady et al. (2012)",
            output="probability",
            scale="m",
            transform="logistic",
            intercept=4.3215,
            cutoff=0.3582476,
            labels="unmethylated,methylated",
            caveat="MGMT-STP27 was fitted to glioblastomas. Near its cut-off, the call depends on the preprocessing.",
        ),
    ),
)


def build_loaded_formula(name: str, terms: pd.DataFrame, settings: Mapping[str, str]) -> Formula:
    """Build a formula from loaded coefficients, which apply to betas for probes and to log2 expression for genes.

    Args:
        name: The model's name, for error messages.
        terms: The columns `feature` and `coefficient`, sorted by feature.
        settings: The file's values of attributes of `Formula`. They override those of a recognized model.

    Raises:
        UsageError: A feature is duplicated, probes are mixed with other features, or genes have a setting for betas.
    """
    duplicated_features = terms.feature[terms.feature.duplicated()]
    if len(duplicated_features):
        raise UsageError(
            f"Model {name} has two coefficients for {duplicated_features.iloc[0]}. Keep one, and load it again."
        )
    is_probe = np.array([bool(_PROBE_ID_PATTERN.fullmatch(feature)) for feature in terms.feature])
    if is_probe.any() and not is_probe.all():
        examples = f"{terms.feature[is_probe].iloc[0]} and {terms.feature[~is_probe].iloc[0]}"
        raise UsageError(f"Model {name} mixes probes with other terms ({examples}). Use only probes or only genes.")
    fields = parse_fields(settings)
    if output := _OUTPUT_BY_TRANSFORM.get(fields.get("transform", "")):
        fields.setdefault("output", output)
    features, coefficients = terms.feature.to_numpy(dtype=object), terms.coefficient.to_numpy(dtype=float)
    if is_probe.all():
        return _apply_published_method(Formula(features, coefficients, METHYLATION.name), fields)
    if fields.get("scale") == "m":
        raise UsageError(f"Model {name} has genes, which have no M values. Remove `# scale: m`, and load it again.")
    return Formula(features, coefficients, EXPRESSION.name, absent="zero", **fields)


def _apply_published_method(formula: Formula, fields: Mapping[str, Any]) -> Formula:
    """Return `formula` with `fields`, over those of the published model that has the same coefficients, if any."""
    digest = hashlib.sha256(" ".join(sorted(formula.features)).encode()).hexdigest()
    norm = np.abs(formula.coefficients).sum()
    for model in RESTRICTED_MODELS:
        if digest.startswith(model.probe_digest) and math.isclose(
            norm, model.coefficient_norm, rel_tol=_ROUNDING_TOLERANCE
        ):
            return replace(formula, **{**model.fields, **fields})
    for published in map(load_published_formula, list_published_formulas()):
        if published.output == "risk" or set(published.features) != set(formula.features):
            continue
        order = pd.Index(formula.features).get_indexer(pd.Index(published.features))
        if np.abs(formula.coefficients[order] - published.coefficients).sum() <= _ROUNDING_TOLERANCE * norm:
            # A loaded intercept includes the baselines.
            offset = np.sum(published.coefficients * published.baselines) if "intercept" in fields else 0.0
            published = replace(published, **fields)
            return replace(published, intercept=published.intercept + offset)
    return replace(formula, **fields)
