import pandas as pd
import pytest

from methylhouse.analyses.framework.result import Claim, Result
from methylhouse.analyses.framework.verdicts import Diagnostic, apply_verdict

CLAIM_COLUMNS = {"features": ("significant",)}


def decide_verdict(claim, *diagnostics, protocol="sound"):
    result = Result(finding="Two hits.", claim=claim, tables={"features": pd.DataFrame({"significant": [True, True]})})
    verdict, result = apply_verdict(result, diagnostics, CLAIM_COLUMNS, protocol)
    return verdict, result.finding.splitlines()[0], result.tables["features"].significant.sum()


@pytest.mark.parametrize("outcome", ["passed", "adjusted", "not_checked"])
def test_claim_stands_unless_a_check_fails(outcome):
    check = Diagnostic(name="batch", outcome=outcome, message="plate.")
    assert decide_verdict(Claim(True, "hits."), check) == ("signal", "Signal: hits.", 2)


def test_failed_confounder_check_clears_significant_rows():
    check = Diagnostic(name="batch", outcome="failed", message="plate.")
    assert decide_verdict(Claim(True, "hits."), check) == ("confounded", "Confounded: plate.", 0)


def test_failed_assumption_does_not_confound():
    check = Diagnostic(name="proportional_hazards", outcome="failed", message="time.", is_confounder=False)
    assert decide_verdict(Claim(False, "none."), check)[:2] == ("no_signal", "No signal: none.")


def test_run_without_claim_has_no_verdict():
    assert decide_verdict(None) == (None, "Two hits.", 2)


def test_paper_protocol_labels_signal_optimistic():
    assert "optimistic" in decide_verdict(Claim(True, "hits."), protocol="paper")[1]
