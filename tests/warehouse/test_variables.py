import pytest

from methylhouse.analyses.classify.params import ClassifyParams
from methylhouse.analyses.classify.run import read_classify_inputs
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.variable_names import list_source_names, split_outside_parentheses
from tests.support.multiomic_fixtures import SEQUENCED_COUNT

QUANTITIES = ["age", "cg00000020", "promoter:MLH1", "expression:PTEN", "copy_number:PTEN", "(nodes / 2)"]
CATEGORIES = [
    *("Smoking Status", "plate", "site", "split:holdout", "score:cluster", "mutation:SPOP"),
    *("factor:sex=male", "(stage IN (3, 4))"),
]
SPELLINGS = QUANTITIES + CATEGORIES
QUICK_FOREST = {"by": "mutation:TP53", "trees": 20}


def test_lists_split_only_outside_expressions():
    assert split_outside_parentheses("a,(b IN ('x)', 'y')),Patient's age", ",") == [
        "a",
        "(b IN ('x)', 'y'))",
        "Patient's age",
    ]
    assert list_source_names('factor:("mutation:TP53" = sex)=true') == {"mutation:TP53", "sex"}


@pytest.mark.parametrize(
    ("analysis", "option", "options"),
    [
        ("diff", "covariates", {"by": "mutation:TP53"}),
        ("scan", "clinical", {}),
        ("cox", "covariates", {}),
        ("baseline", "clinical", {"by": "arm"}),
        ("oncoprint", "annotate", {}),
        ("marker", "adjust", {"marker": "cg00000030", "clinical": "arm"}),
        ("marker", "clinical", {"marker": "cg00000030"}),
        ("marker", "subgroups", {"marker": "cg00000030", "clinical": "arm", "min_events": 60}),
        ("forest", "features", QUICK_FOREST),
        ("cluster", "annotate", {"k": 2}),
        ("signature", "clinical", {"folds": 3, "resamples": 20, "protocol": "paper", "clinical_p": 1}),
    ],
)
@pytest.mark.extended
def test_list_options_take_every_spelling(fit_multiomic, analysis, option, options):
    _, result, inputs = fit_multiomic(analysis, **{option: ",".join(SPELLINGS)}, **options)
    text = str(inputs.steps) + "".join(rows.to_csv() for rows in result.tables.values())
    assert [name for name in SPELLINGS if name not in text] == []


@pytest.mark.parametrize(
    ("analysis", "option", "spellings", "options"),
    [
        ("diff", "by", SPELLINGS, {"technical": "none"}),
        ("baseline", "by", SPELLINGS, {"clinical": "arm"}),
        (
            "marker",
            "marker",
            SPELLINGS,
            {"clinical": "arm", "technical": "none", "duplicates": "keep", "min_events": 500},
        ),
        ("cox", "strata", CATEGORIES, {"covariates": "nodes", "times": ()}),
        ("diff", "batch", CATEGORIES, {"by": "arm", "technical": "none", "where": '"mutation:SPOP" IS NOT NULL'}),
    ],
)
def test_single_options_take_every_spelling(fit_multiomic, analysis, option, spellings, options):
    results = [fit_multiomic(analysis, **{option: name}, **options)[1] for name in spellings]
    assert len({"".join(rows.to_csv() for rows in result.tables.values()) for result in results}) == len(spellings)


def test_target_takes_every_categorical_spelling(multiomic_db):
    params = {name: ClassifyParams(target=name, duplicates="keep", technical=()) for name in CATEGORIES}
    with multiomic_db._store.open_snapshot() as snapshot:
        inputs = Inputs(snapshot, multiomic_db._store.definitions, "multi", None)
        assert all(len(read_classify_inputs(inputs, options).samples) >= SEQUENCED_COUNT for options in params.values())


def test_integer_codes_can_be_cut(multiomic_db):
    run = multiomic_db.run("marker", cohort="multi", marker="arm", cut=1, clinical="age")
    assert list(run.table("levels").level) == ["low", "high"] and run.figures()


def test_conditions_take_every_spelling(fit_multiomic):
    condition = " AND ".join(f'"{name}" IS NOT NULL' for name in SPELLINGS)
    _, by_condition, _ = fit_multiomic("diff", case="\"mutation:TP53\" = 'mutated'", where=condition)
    _, by_variable, _ = fit_multiomic("diff", by="mutation:tp53")
    assert len(by_variable.tables["samples"]) == SEQUENCED_COUNT
    assert list(by_variable.tables["features"].p) == pytest.approx(list(by_condition.tables["features"].p))
    assert (by_variable.tables["features"].effect[:5] > 0.1).all()


def test_integer_codes_are_categories_and_counts_are_slopes(fit_multiomic):
    steps = fit_multiomic("scan", clinical="arm,nodes,stage,(arm),factor:stage=2")[2].steps
    [note] = [step.note for step in steps if step.step == "Model variables"]
    assert note.startswith("arm: categorical, reference ")
    assert note.endswith("nodes: linear; stage: linear; (arm): linear; factor:stage=2: categorical, reference 2")


def test_invalid_variables_are_named(fit_multiomic):
    for name, error_type, message in [
        ("plaet", UnknownNameError, "Did you mean plate"),
        ("mutation:SPOPP", UnknownNameError, "Did you mean SPOP"),
        ("expression:PTNE", UnknownNameError, "Did you mean PTEN"),
        ("factor:stagee", UnknownNameError, "Did you mean stage"),
        ("factor:sex=man", UnknownNameError, "No value of sex"),
        ("(agee > 60)", UnknownNameError, "Did you mean age"),
        ("(age >)", UsageError, "not one SQL"),
        ("(os_days > 365)", UsageError, "os_days is an outcome"),
    ]:
        with pytest.raises(error_type, match=message):
            fit_multiomic("cox", covariates=[name])


def test_reloaded_measurement_makes_a_run_stale(multiomic_db, write_file):
    run = multiomic_db.run("baseline", cohort="multi", by="mutation:TP53")
    assert run.figures() and not run.stale
    calls = [["sample_id", "gene", "variant_class"], ["TCGA-BB-0119-01", "TP53", "Missense_Mutation"]]
    multiomic_db.ingest("mutations", write_file("more.tsv", calls), cohort="multi")
    assert run.stale
