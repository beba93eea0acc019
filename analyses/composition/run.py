"""Reads the inputs of `composition`: a cell-type reference, and the samples' betas at its probes."""

import pandas as pd

from methylhouse.analyses.composition.fit import fit_composition
from methylhouse.analyses.composition.params import CompositionParams
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.preprocessing.prepare import open_filtered_betas
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option


def run_analysis(inputs: Inputs, params: CompositionParams, random_streams: RandomStreams) -> Result:
    """Estimate cell fractions for the samples of `params.tissue`, by default of every tissue.

    Raises:
        UsageError: No reference is loaded, `params.panel` does not select exactly one, or it has only one cell type.
    """
    panel, reference = _read_reference(inputs, params.panel)
    samples = inputs.read_samples(METHYLATION.name)
    inputs.record_step("Samples with methylation", len(samples))
    block = open_filtered_betas(inputs, samples, params).select_subset(features=reference.index).load_values()
    inputs.record_step(f"Probes of {panel} that are left", len(block.features), f"of {len(reference):,}")
    return fit_composition(panel, reference.loc[block.features], block.values, samples, params)


def _read_reference(inputs: Inputs, requested_panel: str | None) -> tuple[str, pd.DataFrame]:
    """Return the panel's name and its betas, of shape (probes, cell types), without incomplete probes."""
    inputs.require_reference("cell-types")
    rows = inputs.run_query("FROM cell_types", reads=[Dependency.CELL_TYPES])
    panels = sorted(rows.panel.unique())
    if requested_panel is None and len(panels) > 1:
        raise UsageError(
            t"Several cell-type references are loaded: {', '.join(panels)}. Select one with {Option('panel')}."
        )
    panel = requested_panel or panels[0]
    if panel not in panels:
        raise UnknownNameError("cell-type reference", panel, panels)
    reference = rows[rows.panel == panel].pivot_table(index="probe_id", columns="cell_type", values="beta").dropna()
    if reference.shape[1] < 2:
        raise UsageError(f"The reference {panel} has only one cell type. Load a table with one column per cell type.")
    return panel, reference
