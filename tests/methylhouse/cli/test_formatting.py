"""The text of the API's results."""

import subprocess
import sys

from methylhouse.api.results import RunMetric, RunStep, RunSummary


def test_text_is_registered_without_connect_or_typer(loaded_db):
    program = "import sys; from methylhouse.api.warehouse import Warehouse; print(Warehouse(sys.argv[1]).status())"
    program += "; assert 'typer' not in sys.modules"
    process = subprocess.run(
        [sys.executable, "-c", program, loaded_db.path], capture_output=True, text=True, check=True
    )
    assert "\n\nCohorts\n  cohort  patients  methylation  expression  mutations" in process.stdout


def test_run_summary_omits_horizon_metrics_when_there_are_many():
    metrics = [RunMetric("c_index", "cox", "test", None, 0.7123, 0.65, 0.78)]
    metrics += [RunMetric("auc", "cox", "test", 365.0 * year, 0.7, None, None) for year in range(1, 13)]
    steps = [RunStep("probes tested", 7230, "autosomal"), RunStep("fit", None, None)]
    assert str(RunSummary(3, "signature", "lab", "paper", steps, metrics, "A finding.", [])).splitlines() == [
        "Run 3: signature on lab, paper protocol; its figures are optimistic.",
        "  probes tested: 7,230 (autosomal)",
        "  fit",
        "  c_index, cox, test: 0.712 (0.65 to 0.78)",
        "  12 metrics at fixed times are in the report, and in the view metrics",
        "A finding.",
    ]
    assert "  auc at 365 days, cox, test: 0.7\n" in str(RunSummary(3, "signature", "lab", "sound", [], metrics[:2], ""))
