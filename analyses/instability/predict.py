"""Application of a stored run's gene models to new tumors."""

from dataclasses import replace

import numpy as np

from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import ModelFeatures, Prediction, read_features
from methylhouse.analyses.instability.bands import BandStatistics
from methylhouse.analyses.instability.model import compute_gene_scores
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.runs import StoredRun


def predict_cohort(run: StoredRun, inputs: Inputs) -> Prediction:
    """Score the tumors of `inputs`: MFA and, if `run` has a marker whose CpGs are all present, that marker's risk.

    Raises:
        UsageError: `run` stopped before it computed MFA.
    """
    run_samples, markers = run.read_table("samples"), run.read_table("markers")
    if not run_samples.mfa.count():
        raise UsageError(f"Run {run.run_id} stored no model: it stopped at the step {run.stopped_at!r}.")
    regression = run.read_table("regression")
    terms = regression[regression.selected]
    sample_ids = inputs.read_samples(METHYLATION.name).sample_id.to_numpy()
    betas = read_features(inputs.open_matrix(METHYLATION.name, sample_ids), terms.probe_id.to_numpy())
    genes, scores = compute_gene_scores(terms, betas)
    mfa = BandStatistics.from_scores(scores, run.read_table("genes").cytoband, run.params["min_band"]).compute_mfa()
    mfa_prediction = Prediction(
        samples=sample_ids,
        score="mfa",
        value=mfa,
        model_features=ModelFeatures(
            features=terms.probe_id.to_numpy(),
            values=betas,
            training_mean=terms["mean"].to_numpy(),
            training_sd=terms.sd.to_numpy(),
        ),
        training_patients=set(run_samples.patient_id[run_samples.part == "train"]),
        endpoint=run.params["endpoint"] or "os",
    )
    if markers.empty:
        return mfa_prediction

    gene = markers.gene.iloc[0]
    if np.isnan(betas[terms.gene == gene]).all(axis=1).any():
        return replace(mfa_prediction, notes=[f"A CpG of its marker {gene} is absent here, so only MFA was scored."])
    marker = run.read_table("screen").set_index("gene").loc[gene]
    risk = marker.coefficient * scores[genes == gene][0]
    is_confirmed = markers.confirmed[markers.gene == gene].any()
    caveat = "" if is_confirmed else ", which the run's own test set did not confirm"
    return replace(
        mfa_prediction,
        score="risk",
        value=risk,
        label=np.where(risk > marker.cutoff, "high", "low"),
        is_log_hazard=True,
        extra_scores={"mfa": mfa},
        notes=[f"The risk is that of {gene}{caveat}."],
    )
