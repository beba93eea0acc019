import pytest

from methylhouse.warehouse.errors import UsageError


def list_masked_indexes(run):
    probes = run.table("probes")
    return sorted(int(name[2:]) for name in probes.probe_id[probes.masked])


def test_named_mask_contains_shifted_probes_and_applies_to_other_cohorts(batch_db):
    run = batch_db.run("mask", cohort="lab", by="plate", probes=40, name="plates")
    assert list_masked_indexes(run) == list(range(40))
    other_run = batch_db.run("mask", cohort="failing", by="plate", masks="all")
    assert other_run.steps.set_index("step").n["Probes in mask plates left out"] == 40
    assert other_run.stopped_at == "component"
    assert len(run.figures()) == 2
    batch_db.drop(run="plates")
    assert set(batch_db.sql("FROM masks")["mask"]) == {"snps", "reactive"}


def test_unnamed_run_saves_no_mask(batch_db):
    assert list_masked_indexes(batch_db.run("mask", cohort="lab", by="plate"))
    assert set(batch_db.sql("FROM masks")["mask"]) == {"snps", "reactive"}


def test_two_cohorts_serve_as_batches(batch_db):
    run = batch_db.run("mask", cohort="lab", against="other", where="patient_id SIMILAR TO '.*[02468]'")
    assert list_masked_indexes(run) == list(range(100, 120))


def test_batch_without_effect_yields_no_mask(batch_db):
    run = batch_db.run("mask", cohort="lab", by="ward", name="wards")
    assert run.stopped_at == "component"
    assert "wards" not in set(batch_db.sql("FROM masks")["mask"])
    assert len(run.figures()) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "either `by="), ({"by": "cohort"}, "two batches"), ({"against": "lab"}, "two batches")],
)
def test_fewer_than_two_batches_are_rejected(batch_db, options, message):
    with pytest.raises(UsageError, match=message):
        batch_db.run("mask", cohort="lab", **options)
