"""The result tables of the classifier. `features`, `weights`, `classes`, `precisions` and `model` are its model."""

from methylhouse.analyses.framework.class_tables import CLASS_TABLES
from methylhouse.warehouse.tables import BOOLEAN, INTEGER, NUMBER, TEXT, define_table

_FEATURE_COLUMN = (TEXT, "A probe, or a gene's symbol.")
_LABEL_COLUMN = (TEXT, "The class.")

TABLES = (
    define_table(
        "predictions",
        "One row per sample, predicted by a model that was selected, tuned and calibrated without its patient.",
        sample_id=TEXT,
        patient_id=TEXT,
        fold=(INTEGER, "Its outer fold, from 0."),
        actual=(TEXT, "The recorded class."),
        best_class=(TEXT, "The class that fits best, with all classes weighted equally."),
        predicted=(TEXT, "best_class, or no call if novelty exceeds 1."),
        probability=(NUMBER, "The calibrated probability of best_class."),
        novelty=(NUMBER, "The distance from best_class, as a multiple of the limit for a call."),
    ),
    define_table(
        "probabilities",
        "One row per sample and class, from the same held-out models.",
        sample_id=TEXT,
        label=_LABEL_COLUMN,
        probability=(NUMBER, "Calibrated for the class frequencies of training."),
    ),
    *CLASS_TABLES,
    define_table(
        "tuning",
        "One row per candidate setting of the stored model.",
        feature_count=(INTEGER, "The maximum number of features with a weight."),
        penalty=(NUMBER, "The ridge penalty."),
        log_loss=(NUMBER, "Cross-validated, with all classes weighted equally."),
        chosen=(BOOLEAN, "Whether the stored model uses this setting."),
    ),
    define_table(
        "features",
        "One row per feature of the model. Those without weights serve only the distance from a class.",
        feature=_FEATURE_COLUMN,
        rank=(INTEGER, "Its rank in the screen, from 1."),
        mean=(NUMBER, "Mean in training."),
        scale=(NUMBER, "Standard deviation in training, with a floor added in quadrature."),
    ),
    define_table(
        "weights",
        "One row per feature and class.",
        feature=_FEATURE_COLUMN,
        label=_LABEL_COLUMN,
        weight=(NUMBER, "Coefficient of the standardized feature in the class's logit."),
        centroid=(NUMBER, "Mean of the standardized feature in the class."),
    ),
    define_table(
        "classes",
        "One row per class of the model.",
        label=_LABEL_COLUMN,
        n=(INTEGER, "Number of training samples."),
        intercept=(NUMBER, "Intercept of its logit."),
        distance_limit=(NUMBER, "The largest squared Mahalanobis distance that gets a call."),
    ),
    define_table(
        "precisions",
        "One row per class and pair of centroids: the inverse covariance of its samples' projections onto them.",
        label=_LABEL_COLUMN,
        row_label=(TEXT, "The class of the first centroid."),
        column_label=(TEXT, "The class of the second centroid."),
        value=(NUMBER, "The matrix element."),
    ),
    define_table(
        "model",
        "One row per run.",
        inverse_temperature=(NUMBER, "The factor on the logits that calibrates the probabilities."),
        residual_limit=(NUMBER, "The largest mean squared residual from the centroids that gets a call."),
    ),
)
