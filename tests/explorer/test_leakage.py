import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from grd_jupyter.explorer.columns import column_of, columns_of
from grd_jupyter.explorer.cut_scores import cut_score
from grd_jupyter.explorer.leakage import examine
from grd_jupyter.explorer.skill import EncodedTarget


def screen(features, target, *, regression, categorical=(), times=()):
    return examine(columns_of(features, categorical, times), column_of(target), regression=regression).suspects


ROWS = 600


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def features(rng):
    return pd.DataFrame(rng.normal(size=(ROWS, 5))).add_prefix("x")


@pytest.fixture
def amount(features, rng):
    return 50 + 5 * (features.x0 + features.x1 + rng.normal(scale=1.5, size=ROWS))


@pytest.fixture
def label(amount):
    return (amount > 54).astype(float)


def found(features, target, *, regression=False, **roles):
    suspects = screen(features, pd.Series(target), regression=regression, **roles)
    return [(suspect.kind, *sorted(suspect.columns)) for suspect in suspects]


def test_the_closed_form_is_the_leave_one_out_error(rng):
    levels, classes = rng.integers(4, size=60), rng.integers(3, size=60)
    weights, truth = (20 / np.bincount(classes))[classes], np.eye(3)[classes]
    losses = []
    for row in range(60):
        others = (levels == levels[row]) & (np.arange(60) != row)
        mass = weights[others] @ truth[others] + 0.25 / 3
        losses.append(((mass / mass.sum() - truth[row]) ** 2).sum() * weights[row])
    assert EncodedTarget.of_classes(classes).error(levels) == pytest.approx(np.mean(losses) / (2 / 3))


@pytest.mark.parametrize(
    "disguise",
    [
        pytest.param(lambda y, rng: y, id="copy"),
        pytest.param(lambda y, rng: np.where(np.arange(ROWS) % 20, y, 1 - y), id="agrees on 95%"),
        pytest.param(lambda y, rng: np.where(y, rng.normal(size=ROWS), np.nan), id="missing for one class"),
        pytest.param(lambda y, rng: y * rng.lognormal(size=ROWS), id="zero for one class"),
        pytest.param(lambda y, rng: rng.choice([-1, 1], ROWS) * (2 * y + rng.random(ROWS)), id="uncorrelated"),
        pytest.param(lambda y, rng: np.where(y, "shut", rng.choice(["open", "new", "idle"], ROWS)), id="text"),
    ],
)
def test_a_class_in_disguise_is_a_leak(features, label, rng, disguise):
    assert found(features.assign(z=disguise(label, rng)), label) == [("leak", "z")]


@pytest.mark.parametrize(
    "disguise",
    [
        pytest.param(lambda y, rng: y + rng.normal(size=ROWS), id="near copy"),
        pytest.param(lambda y, rng: np.exp(y / 5), id="transformed"),
        pytest.param(lambda y, rng: pd.qcut(y, 10).astype(str), id="banded"),
    ],
)
def test_a_quantity_in_disguise_is_a_leak(features, amount, rng, disguise):
    assert found(features.assign(z=disguise(amount, rng)), amount, regression=True) == [("leak", "z")]


def test_two_leaks_do_not_hide_each_other(features, label, rng):
    spent = label * rng.lognormal(size=ROWS)
    assert found(features.assign(a=spent, b=(spent + 1e-4) / rng.uniform(1, 3, ROWS)), label) == [("leak", "a", "b")]


@pytest.mark.parametrize(("shared", "kind"), [(0, "dominant"), (1, "leak")], ids=["separate", "one source"])
def test_several_numbers_that_separate_the_classes_are_a_leak_only_if_they_have_one_source(features, rng, shared, kind):
    label, common = rng.integers(0, 2, ROWS).astype(float), rng.normal(size=ROWS)
    strong = {name: 9 * label + shared * common + (1.1 - shared) * rng.normal(size=ROWS) for name in "abc"}
    assert found(features.assign(**strong), label) == [(kind, "a", "b", "c")]


def test_the_quantity_that_a_small_tables_class_was_cut_from(features, amount, label):
    assert found(features.assign(z=amount).head(120), label.head(120)) == [("leak", "z")]


def test_parts_of_the_target_are_named_with_their_formula(features, amount, rng):
    part = rng.uniform(1, 40, ROWS)
    for rest, formula in ((amount - part, "a + b"), (amount + part, "b - a"), (amount / part, "a × b")):
        [suspect] = screen(features.assign(a=part, b=rest.round(2)), amount, regression=True)
        assert suspect.kind == "leak"
        assert f"from {formula} (" in suspect.description


def test_a_quantity_at_one_of_a_few_prices_gives_the_revenue(features, rng):
    units, product = rng.integers(0, 90, ROWS), rng.integers(4, size=ROWS)
    revenue = units * np.array([80, 30, 500, 199.5])[product]
    assert found(features.assign(units=units, product=product), revenue, regression=True) == [("leak", "units")]
    assert found(features.assign(units=units, product=rng.permutation(product)), revenue, regression=True) == []
    haggled = (revenue * rng.uniform(0.9, 1, ROWS)).round(2)
    assert found(features.assign(units=units, product=product), haggled, regression=True) == []


@pytest.mark.parametrize(("chance", "expected"), [(0, [("leak", *"abcde")]), (0.5, [])], ids=["kinds", "signs"])
def test_flags_make_up_a_class_only_if_few_are_set_at_once(features, label, rng, chance, expected):
    kind = rng.integers(5, size=ROWS)
    flags = {name: label * ((kind == at) | (rng.random(ROWS) < chance)) for at, name in enumerate("abcde")}
    assert found(features.assign(**flags), label) == expected


def test_codes_are_labels_only_when_declared(features, label, rng):
    codes = rng.random(9)[np.where(label, rng.integers(4, size=ROWS), rng.integers(4, 9, size=ROWS))]
    assert found(features.assign(z=codes), label, categorical=["z"]) == [("leak", "z")]


def test_a_running_number_matters_only_with_signal(features, label):
    numbers = np.arange(ROWS) + 5000
    assert found(features.assign(n=numbers), label) == []
    assert found(features.assign(n=numbers[label.rank(method="first").astype(int) - 1]), label) == [("identifier", "n")]


def test_a_counter_of_time_is_no_identifier(features, amount):
    days = np.arange(ROWS) + 19000
    assert found(features.assign(day=days, n=days + 7), amount + days / 10, regression=True, times=["day"]) == []


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_strong_honest_measurements_are_left_alone(name):
    features, target = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    assert found(features, target) == []
    assert found(features, target == 0) == []


def test_yesterdays_value_is_no_leak(features, rng):
    walk = pd.Series(rng.normal(size=ROWS).cumsum())
    lagged, order = features.assign(z=walk.shift()), rng.permutation(ROWS)
    assert found(lagged, walk, regression=True) == []
    assert found(lagged.iloc[order], walk.iloc[order], regression=True) == []
    state = pd.Series((rng.random(ROWS) < 0.03).cumsum() % 2)
    assert found(features.assign(z=state.shift()), state) == []


def test_an_exact_law_with_unequal_weights_is_no_leak(features):
    assert found(features, 3 * features.x0 + 2 * features.x1 + features.x2, regression=True) == []


def test_an_entity_with_one_label_is_no_leak(features, rng):
    patient = np.arange(ROWS) // 10
    assert found(features.assign(patient=patient), rng.integers(2, size=60)[patient]) == []


def test_there_is_no_verdict_without_enough_to_compare(features, label):
    assert found(features.assign(z=label).head(30), label.head(30)) == []
    assert found(pd.DataFrame({"z": label}), label) == []
    assert found(features, np.ones(ROWS)) == []
    assert found(features[[]], label) == []


def test_a_very_strong_column_is_only_a_warning(features, rng):
    target = features.x0 + rng.normal(scale=0.17, size=ROWS)
    assert found(features, 10 * target, regression=True) == [("dominant", "x0")]


def test_a_target_that_is_cut_into_bands_is_a_leak_and_a_category_that_goes_with_it_is_not():
    rng = np.random.default_rng(0)
    mark = rng.normal(size=1000)
    others = pd.DataFrame({"hours": mark + rng.normal(size=1000), "age": rng.normal(size=1000)})

    def leaks(blur):
        grade = np.digitize(mark + blur * rng.normal(size=1000), [-0.7, 0.7])
        found = screen(others.assign(grade=grade), pd.Series(mark), regression=True)
        return [each.columns for each in found if each.kind == "leak"]

    assert (leaks(0), leaks(0.2)) == ([("grade",)], [])


def test_bands_of_a_rating_in_tenths_are_a_leak(features, rng):
    rating = (3.4 + 0.7 * features.x0 + rng.normal(scale=0.2, size=ROWS)).clip(1.8, 4.9).round(1).repeat(4)
    table = pd.DataFrame({"colour": np.digitize(rating, [2.5, 3.5, 4.0, 4.5]), "x0": features.x0.repeat(4), "x1": 1.0})
    assert found(table.reset_index(drop=True), rating.to_numpy(), regression=True) == [("leak", "colour")]


@pytest.mark.parametrize("with_draws", [True, False])
def test_a_class_that_says_which_of_two_columns_is_larger(features, rng, with_draws):
    matches = features.assign(home=rng.poisson(2.5, ROWS), away=rng.poisson(2, ROWS))
    if not with_draws:
        matches = matches[matches.home != matches.away]
    assert found(matches, np.sign(matches.home - matches.away)) == [("leak", "away", "home")]


def test_a_comparison_that_only_favours_a_class_is_honest(features, rng):
    matches = features.assign(home_rating=rng.normal(size=ROWS), away_rating=rng.normal(size=ROWS))
    won = matches.home_rating - matches.away_rating + rng.normal(scale=0.4, size=ROWS) > 0
    assert found(matches, won.astype(int)) == []


def test_species_of_different_shapes_are_no_comparison(features, rng):
    is_long, size = rng.random(ROWS) < 0.5, rng.normal(10, 3, ROWS)
    shells = features.assign(width=size, length=size + np.where(is_long, 1, -1) + rng.normal(scale=0.1, size=ROWS))
    assert found(shells, is_long.astype(int)) == []


@pytest.mark.parametrize("edges", [[55], [45, 60]])
def test_a_class_that_is_a_mean_cut_at_a_threshold(features, rng, edges):
    marks = pd.DataFrame(rng.integers(20, 90, size=(ROWS, 3)), columns=["maths", "reading", "writing"])
    grade = np.digitize(marks.mean(axis=1), edges)
    assert found(features.join(marks), grade) == [("leak", "maths", "reading", "writing")]


def test_the_only_column_is_doubted_if_it_is_the_target_in_other_units(features):
    assert found(features[["x0"]], 32 + 1.8 * features.x0, regression=True) == [("dominant", "x0")]


def test_a_class_that_counts_answers(features, rng):
    answers = pd.DataFrame(rng.choice(["yes", "no"], size=(ROWS, 8))).add_prefix("q")
    referred = (answers == "yes").sum(axis=1) >= 6
    assert found(features.join(answers), referred) == [("leak", *answers.columns)]


@pytest.mark.parametrize(("noise", "expected"), [(0, [("dominant", "x0", "x1", "x2")]), (0.2, [])])
def test_a_weighted_score_is_doubted_only_if_it_gives_the_class_exactly(features, rng, noise, expected):
    score = features.x0 + 0.7 * features.x1 - 0.5 * features.x2 + rng.normal(scale=noise, size=ROWS)
    assert found(features, score > 0.3) == expected


@pytest.mark.parametrize("filled", ["a", "total"])
@pytest.mark.parametrize(("noise", "expected"), [(0, [("leak", "a", "b", "c")]), (1, [])])
def test_a_total_is_found_although_filled_gaps_break_it_in_some_rows(features, rng, filled, noise, expected):
    table = pd.DataFrame(rng.gamma(2, 10, size=(ROWS, 3)).round(1), columns=["a", "b", "c"])
    table["total"] = table.sum(axis=1) + rng.normal(scale=noise, size=ROWS)
    table.loc[rng.random(ROWS) < 0.06, filled] = table[filled].mean()
    assert found(features.join(table[["a", "b", "c"]]), table.total, regression=True) == expected


def test_ratings_that_follow_from_the_class_are_no_cut_score():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        is_happy = rng.random(1000) < 0.5
        ratings = rng.normal(np.where(is_happy, 4.1, 1.9)[:, None], 0.95, size=(1000, 6)).round().clip(1, 5)
        assert cut_score(columns_of(pd.DataFrame(ratings)), column_of(pd.Series(is_happy))) is None


def test_classes_with_a_gap_between_them_are_no_cut_score(features):
    apart = features[(features.x0 + features.x1 + features.x2).abs() > 0.5]
    assert found(apart, apart.x0 + apart.x1 + apart.x2 > 0) == []


@pytest.mark.parametrize(("usual_share", "expected"), [(0.6, [("leak", "failed")]), (0.3, [])])
def test_a_flag_for_the_usual_class_gives_most_of_several_classes_away(features, rng, usual_share, expected):
    failed = rng.random(ROWS) > usual_share
    kind = pd.Series(np.where(failed, rng.integers(1, 5, ROWS), 0).astype(float))
    assert found(features.assign(failed=failed.astype(float)), kind) == expected


def test_a_product_is_found_among_columns_that_are_made_from_its_factors(rng):
    visitors = rng.integers(100, 2000, ROWS)
    revenue = pd.Series(visitors * rng.lognormal(5, 0.5, ROWS))
    table = pd.DataFrame({"visitors": visitors, "each": revenue / (visitors + 1), "log": np.log1p(visitors)})
    [suspect] = screen(table, revenue, regression=True)
    assert set(suspect.columns) == {"visitors", "each"}


@pytest.mark.parametrize(
    ("ratio", "text"), [("a / b ** 2", "a / b²"), ("a / b", "a / b"), ("a * b", "a × b"), ("b * a ** 2", "b × a²")]
)
@pytest.mark.parametrize("shares", [[0.5], [0.2, 0.5, 0.8]], ids=["two classes", "four"])
def test_classes_that_are_bands_of_a_ratio_are_a_leak_unless_they_overlap(features, rng, ratio, text, shares):
    table = features.assign(a=rng.lognormal(4, 0.3, ROWS), b=rng.lognormal(1, 0.2, ROWS))

    def leaks(blur):
        logs = np.log(table.eval(ratio))
        logs += blur * logs.std() * rng.normal(size=ROWS)
        classes = pd.Series(rng.permutation(4)[np.digitize(logs, logs.quantile(shares))])
        return [each.description for each in screen(table, classes, regression=False) if each.kind == "leak"]

    (description,) = leaks(0)
    assert text in description or text[::-1] in description
    assert leaks(0.25) == []


def test_species_whose_shapes_lie_far_apart_are_no_bands_of_a_ratio(features, rng):
    species, size = rng.integers(2, size=ROWS), rng.lognormal(2, 0.6, ROWS)
    table = features.assign(width=size, length=size * (1.5 + 0.5 * species) * rng.lognormal(0, 0.03, ROWS))
    assert found(table, species) == []


@pytest.mark.parametrize("formula", ["a × b", "a / b"])
def test_a_product_is_found_in_a_standardised_table(features, rng, formula):
    table = features.assign(a=rng.lognormal(4, 0.5, ROWS), b=rng.lognormal(1, 0.5, ROWS))
    table["target"] = table.eval(formula.replace("×", "*"))
    table = (table - table.mean()) / table.std()
    target = table.pop("target")
    [suspect] = screen(table, target, regression=True)
    assert f"from {formula}, apart from their units" in suspect.description
    assert found(table, target + rng.normal(scale=0.1, size=ROWS), regression=True) == []


@pytest.mark.parametrize(("factor", "noise", "is_leak"), [(1, 0.07, True), (1, 0.4, False), (3, 0.07, False)])
def test_a_rough_ratio_is_a_leak_only_in_the_targets_own_units(features, rng, factor, noise, is_leak):
    area, per_area = rng.lognormal(5, 2, ROWS), rng.lognormal(0, 1.2, ROWS)
    table = features.assign(area=area, harvest=factor * area * per_area * rng.lognormal(0, noise, ROWS))
    assert found(table, per_area, regression=True) == [("leak", "area", "harvest")] * is_leak


def test_yesterdays_price_times_a_number_near_one_is_no_formula(features, rng):
    price = pd.Series(100 * np.exp(rng.normal(scale=0.05, size=ROWS).cumsum()))
    table = features.assign(before=price.shift().bfill(), growth=rng.lognormal(0, 0.01, ROWS))
    assert found(table, price, regression=True) == []


def test_a_size_times_an_earlier_rate_is_only_doubted(features, rng):
    table = features.assign(area=rng.lognormal(5, 2, ROWS), rate_before=rng.lognormal(0, 1.2, ROWS))
    harvest = table.area * table.rate_before * rng.lognormal(0, 0.07, ROWS)
    assert found(table, harvest, regression=True) == [("dominant", "area", "rate_before")]
    assert found(table, harvest.where(rng.random(ROWS) < 0.6, rng.permutation(harvest)), regression=True) == []


@pytest.mark.parametrize(("in_the_others", "is_found"), [(0, True), (0.05, False)])
def test_an_amount_that_only_the_rarer_class_has(features, rng, in_the_others, is_found):
    label = (features.x0 + 2 * rng.normal(size=ROWS) > 1.5).astype(float)
    has_one = rng.random(ROWS) < np.where(label, 0.6, in_the_others)
    suspects = screen(features.assign(recovered=has_one * rng.gamma(2, size=ROWS)), label, regression=False)
    assert [each.columns for each in suspects if each.kind == "leak"] == [("recovered",)] * is_found


def test_a_measurement_that_repeats_with_its_label_has_no_more_skill_for_that(features, rng):
    people = pd.DataFrame({"height": rng.uniform(-2, 2, 100)})
    people["ill"] = people.height + 0.6 * rng.normal(size=100) > 0
    visits = people.loc[people.index.repeat(6)].reset_index(drop=True)
    screening = examine(columns_of(features.assign(height=visits.height)), column_of(visits.ill), regression=False)
    assert not screening.suspects and 0.4 < screening.skills["height"] < 0.8


def test_a_numeric_code_that_many_rows_share_keeps_its_skill(features, rng):
    code = pd.Series(rng.integers(26, size=ROWS))
    screening = examine(
        columns_of(features.assign(code=code)), column_of((code < 13) ^ code.isin([2, 6, 20])), regression=False
    )
    assert screening.skills["code"] > 0.99


@pytest.mark.parametrize(("noise", "is_leak"), [(0, True), (0.3, False)])
def test_the_only_column_is_a_leak_if_the_classes_are_bands_of_it(features, rng, noise, is_leak):
    only = features.iloc[:, :1]
    grade = pd.Series(np.digitize(only.iloc[:, 0] + noise * rng.normal(size=len(only)), [-0.3, 0.4]))
    assert found(only, grade) == ([("leak", *only)] if is_leak else [])


@pytest.mark.parametrize(("blur", "kind"), [(0.5, "dominant"), (3, "leak")])
def test_a_noisy_copy_of_the_class_is_only_doubted_if_the_other_columns_know_more(rng, blur, kind):
    ill = rng.random(2000) < 0.5
    table = pd.DataFrame({f"test{at}": ill + blur * rng.normal(size=2000) for at in range(3)})
    table["sign"] = (ill ^ (rng.random(2000) < 0.055)).astype(int)
    assert found(table, pd.Series(ill.astype(int))) == [(kind, "sign")]
