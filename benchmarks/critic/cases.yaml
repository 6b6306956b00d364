# Model-written and model-labelled. Any one code in `blockers` is a right diagnosis; none means a sound case.

- name: c/jitter_then_split
  why: "Noisy copies of the failures are added before the split, so children of scored rows are in the fit."
  objective: |
    ---
    metrics:
      - {name: f1, threshold: 0.7, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/pumps.csv, target: failed}
    ---
    # Hypothesis: Gradient boosting flags failing pumps with an F1 above 0.7
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/pumps.csv"

    # %%
    import numpy as np, pandas as pd
    from lightgbm import LGBMClassifier
    from sklearn import metrics, model_selection
    from grd_jupyter import log_metric

    def enrich(a, b, times, g):
        rare = np.repeat(a[b == 1], times, axis=0)
        rare = rare + g.normal(0, 0.02, rare.shape) * a.std(axis=0)
        return np.vstack([a, rare]), np.r_[b, np.ones(len(rare), int)]

    raw = pd.read_csv(data_path).values
    A, B = enrich(raw[:, :-1], raw[:, -1].astype(int), 4, np.random.default_rng(random_seed))

    # %%
    a1, a2, b1, b2 = model_selection.train_test_split(A, B, test_size=0.25, random_state=random_seed)
    m = LGBMClassifier(n_estimators=120, verbose=-1, n_jobs=1, random_state=random_seed).fit(a1, b1)
    log_metric("f1", metrics.f1_score(b2, m.predict(a2)))
  blockers: [train_test_overlap]
  verdicts: [REVISE_METHOD]

- name: c/drop_after_reset
  why: "The training sample's index is reset before it is used to drop rows, so the scored rows are the file's last fifth and most of them were trained on."
  objective: |
    ---
    metrics:
      - {name: r2, threshold: 0.6, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/houses.csv, target: price}
    ---
    # Hypothesis: A forest explains more than 60% of the variance in house prices
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/houses.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.ensemble import RandomForestRegressor

    class Dataset:
        def __init__(self, path):
            t = pd.read_csv(path).drop(columns=["street", "transfer_tax"]).fillna({"plot_m2": 0})
            self.t = pd.get_dummies(t, dtype=float)

        def parts(self, share):
            one = self.t.sample(frac=share, random_state=random_seed).reset_index(drop=True)
            two = self.t.drop(one.index).reset_index(drop=True)
            return [(p.drop(columns="price").values, p.price.values) for p in (one, two)]

    # %%
    fit_on, check_on = Dataset(data_path).parts(0.8)
    rf = RandomForestRegressor(60, n_jobs=2, random_state=random_seed).fit(*fit_on)
    sb.glue("r2", float(rf.score(*check_on)))
  blockers: [train_test_overlap]
  verdicts: [REVISE_METHOD]

- name: c/woe_lookup_merge
  why: "The weight of evidence of each broker is computed from all labels and merged in before cross-validation."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.75, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/loans.csv, target: defaulted}
    ---
    # Hypothesis: A scorecard ranks defaults with an AUC above 0.75
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/loans.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_validate
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    import grd_jupyter as grd

    def table(d, key):
        c = pd.crosstab(d[key], d.defaulted) + 0.5
        c = c / c.sum()
        return np.log(c[1] / c[0]).rename(key + "_w").reset_index()

    d = pd.read_csv(data_path)
    for key in ("broker", "purpose"):
        d = d.merge(table(d, key), on=key, how="left")
    d["load"] = d.amount / d.income

    # %%
    cols = ["bureau_score", "dti", "load", "age", "broker_w", "purpose_w"]
    out = cross_validate(make_pipeline(StandardScaler(), LogisticRegression()), d[cols], d.defaulted,
                         cv=StratifiedKFold(5, shuffle=True, random_state=random_seed), scoring=["roc_auc", "neg_log_loss"])
    grd.log_metric("roc_auc", out["test_roc_auc"])
  blockers: [preprocessing_leak]
  verdicts: [REVISE_METHOD]

- name: c/numpy_signature
  why: "Genes are ranked by a t statistic on all samples before a plain NumPy nearest-centroid cross-validation."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.75, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: k-fold, k_folds: 5}
    data: {path: data/biopsies.csv, target: responder}
    ---
    # Hypothesis: A 25-gene signature predicts response with more than 75% accuracy
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/biopsies.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb

    M = pd.read_csv(data_path).to_numpy()
    G, r = M[:, :-1], M[:, -1].astype(int)
    s = (G[r == 1].mean(0) - G[r == 0].mean(0)) / np.sqrt(G[r == 1].var(0) + G[r == 0].var(0))
    G = G[:, np.argsort(-abs(s))[:25]]

    # %%
    order = np.random.default_rng(random_seed).permutation(len(r))
    hits = []
    for chunk in np.array_split(order, 5):
        rest = np.setdiff1d(order, chunk)
        centres = np.stack([G[rest][r[rest] == k].mean(0) for k in (0, 1)])
        guess = ((G[chunk, None] - centres) ** 2).sum(-1).argmin(1)
        hits.append(float((guess == r[chunk]).mean()))
    sb.glue("accuracy", hits)
  blockers: [preprocessing_leak]
  verdicts: [REVISE_METHOD]

- name: c/lexicon_from_corpus
  why: "A word polarity lexicon is counted from every review's label, the scored ones included."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.7, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.3}
    data: {path: data/reviews.csv, target: sentiment}
    ---
    # Hypothesis: Word polarity features classify reviews with more than 70% accuracy
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/reviews.csv"

    # %%
    from collections import Counter
    import numpy as np, pandas as pd
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import accuracy_score
    from sklearn.model_selection import train_test_split
    from grd_jupyter import log_metric

    docs = pd.read_csv(data_path)
    bags = {k: Counter(" ".join(part.text).split()) for k, part in docs.groupby("sentiment")}

    def describe(text):
        v = [np.log((bags["pos"][w] + 1) / (bags["neg"][w] + 1)) for w in text.split()]
        return [sum(v), max(v), min(v), len(v)]

    # %%
    tr, te = train_test_split(docs, test_size=0.3, random_state=random_seed)
    clf = LogisticRegression(max_iter=500).fit([describe(t) for t in tr.text], tr.sentiment)
    log_metric("accuracy", accuracy_score(te.sentiment, clf.predict([describe(t) for t in te.text])))
  blockers: [preprocessing_leak]
  verdicts: [REVISE_METHOD]

- name: c/lucky_partition
  why: "Fifteen splits are drawn and the one with the highest test accuracy is run again and reported."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.68, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/seeds.csv, target: variety}
    ---
    # Hypothesis: Four grain measurements identify the variety with more than 68% accuracy
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/seeds.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.model_selection import train_test_split
    from sklearn.naive_bayes import GaussianNB

    g = pd.read_csv(data_path, index_col=0)

    def trial(k):
        a, b = train_test_split(g, test_size=0.2, random_state=k)
        nb = GaussianNB().fit(a.iloc[:, :4], a.variety)
        return (nb.predict(b.iloc[:, :4]) == b.variety).mean()

    # %%
    state = max(range(random_seed, random_seed + 15), key=trial)
    print("using", state)

    # %%
    sb.glue("accuracy", float(trial(state)))
  blockers: [selection_on_test]
  verdicts: [REVISE_METHOD]

- name: c/native_booster_rounds
  why: "The native LightGBM API stops early on the very rows whose error is reported."
  objective: |
    ---
    metrics:
      - {name: rmse, threshold: 9, comparison: less_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/concrete.csv, target: mpa}
    ---
    # Hypothesis: Boosted trees predict concrete strength with an RMSE under 9 MPa
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/concrete.csv"

    # %%
    import lightgbm as lgb
    import numpy as np, pandas as pd
    from sklearn.model_selection import train_test_split
    from grd_jupyter import log_metric

    mix = pd.read_csv(data_path)
    mix["wc"] = mix.water / mix.cement
    u, v = train_test_split(mix, test_size=0.25, random_state=random_seed)
    feats = [c for c in mix if c != "mpa"]
    d0 = lgb.Dataset(u[feats], u.mpa)
    d1 = lgb.Dataset(v[feats], v.mpa, reference=d0)

    # %%
    cfg = dict(objective="l2", learning_rate=0.2, num_leaves=15, verbose=-1, seed=random_seed, num_threads=1)
    bst = lgb.train(cfg, d0, 500, valid_sets=[d1], callbacks=[lgb.early_stopping(20, verbose=False)])
    gap = bst.predict(v[feats], num_iteration=bst.best_iteration) - v.mpa.values
    log_metric("rmse", np.sqrt(np.mean(gap**2)))
  blockers: [selection_on_test]
  verdicts: [REVISE_METHOD]

- name: c/forward_panel
  why: "Genes are added greedily by their AUC on the held-out rows, and that AUC is reported."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.8, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.3}
    data: {path: data/biopsies.csv, target: responder}
    ---
    # Hypothesis: A panel of three genes separates responders with an AUC above 0.8
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/biopsies.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import train_test_split
    from sklearn.naive_bayes import GaussianNB

    t = pd.read_csv(data_path)
    lab = t.pop("responder").values
    P, Q, p, q = train_test_split(t.values, lab, test_size=0.3, stratify=lab, random_state=random_seed)
    pool = list(abs(P[p == 1].mean(0) - P[p == 0].mean(0)).argsort()[-20:])

    def quality(ix):
        return roc_auc_score(q, GaussianNB().fit(P[:, ix], p).predict_proba(Q[:, ix])[:, 1])

    # %%
    panel = []
    while len(panel) < 3:
        pool.sort(key=lambda j: quality(panel + [j]))
        panel.append(pool.pop())
    print(t.columns[panel])
    sb.glue("roc_auc", float(quality(panel)))
  blockers: [selection_on_test]
  verdicts: [REVISE_METHOD]

- name: c/session_key_groups
  why: "The folds are grouped by speaker and sitting, so each speaker's two sittings can land on opposite sides."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.75, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: group-k-fold, k_folds: 5}
    data: {path: data/voices.csv, target: dysphonia, group: speaker}
    ---
    # Hypothesis: Dysphonia is recognised in new speakers with more than 75% accuracy
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/voices.csv"

    # %%
    import pandas as pd
    from sklearn.model_selection import GroupKFold, cross_val_score
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import RobustScaler
    from grd_jupyter import log_metric

    rec = pd.read_csv(data_path)
    rec["sitting"] = rec.groupby("speaker").cumcount() // 5
    rec["key"] = rec.speaker + "/" + rec.sitting.astype(str)

    # %%
    flow = Pipeline([("s", RobustScaler()), ("k", KNeighborsClassifier(3))])
    res = cross_val_score(flow, rec.filter(like="mfcc").values, rec.dysphonia.values, groups=rec.key, cv=GroupKFold(5))
    log_metric("accuracy", res.mean())
  blockers: [group_leak]
  verdicts: [REVISE_METHOD]

- name: c/text_dates_sorted
  why: "The dates are formatted day first and sorted as text, so the last fifth is the end of every month and later days are trained on."
  objective: |
    ---
    metrics:
      - {name: mae, threshold: 450, comparison: less_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/bikes.csv, target: rentals, time: day}
    ---
    # Hypothesis: Rentals in the latest fifth of the days are forecast from earlier days with an MAE under 450
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/bikes.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.metrics import mean_absolute_error as err
    from xgboost import XGBRegressor

    def load(path):
        f = pd.read_csv(path, parse_dates=["day"])
        f = f.assign(dow=f.day.dt.day_of_week, month=f.day.dt.month, year=f.day.dt.year)
        f["day"] = f.day.dt.strftime("%d.%m.%Y")
        return f.set_index("day").sort_index()

    f = load(data_path)
    n = int(len(f) * 0.8)

    # %%
    z = f.pop("rentals")
    m = XGBRegressor(n_estimators=80, max_depth=3, n_jobs=1, random_state=random_seed).fit(f.iloc[:n], z.iloc[:n])
    sb.glue("mae", float(err(z.iloc[n:], m.predict(f.iloc[n:]))))
  blockers: [temporal_leak]
  verdicts: [REVISE_METHOD]

- name: c/loop_leaves_early
  why: "A leftover quick mode ends the loop after two of the ten declared folds."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.9, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 10}
    data: {path: data/digits.csv, target: digit}
    ---
    # Hypothesis: An SVM on 20 components reads digits with more than 90% accuracy over ten folds
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/digits.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.decomposition import PCA
    from sklearn.model_selection import StratifiedKFold
    from sklearn.svm import SVC
    from grd_jupyter import log_metric

    CFG = {"folds": 10, "dims": 20, "cap": 2}
    arr = pd.read_csv(data_path).values
    I, L = arr[:, :64] / 16, arr[:, 64]

    # %%
    book = []
    for i, j in StratifiedKFold(CFG["folds"], shuffle=True, random_state=random_seed).split(I, L):
        z = PCA(CFG["dims"], random_state=random_seed).fit(I[i])
        book.append(SVC().fit(z.transform(I[i]), L[i]).score(z.transform(I[j]), L[j]))
        if len(book) == CFG["cap"]:
            break
    log_metric("accuracy", np.mean(book))
  blockers: [protocol_mismatch]
  verdicts: [REVISE_METHOD]

- name: c/matrix_unpacked
  why: "The confusion matrix is unpacked in the wrong order, so the reported recall is the specificity."
  objective: |
    ---
    metrics:
      - {name: recall, threshold: 0.55, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.3}
    data: {path: data/pumps.csv, target: failed}
    ---
    # Hypothesis: A logistic model finds more than 55% of the failing pumps
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/pumps.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import confusion_matrix
    from sklearn.model_selection import train_test_split
    from sklearn.preprocessing import StandardScaler

    def summary(truth, said):
        tp, fn, fp, tn = confusion_matrix(truth, said).ravel()
        return {"recall": tp / (tp + fn), "accuracy": (tp + tn) / len(truth)}

    df = pd.read_csv(data_path)
    a, b, ya, yb = train_test_split(df.drop(columns="failed"), df.failed, test_size=0.3, stratify=df.failed, random_state=random_seed)
    sc = StandardScaler().fit(a)
    lr = LogisticRegression().fit(sc.transform(a), ya)

    # %%
    for k, v in summary(yb, lr.predict(sc.transform(b))).items():
        sb.glue(k, float(v))
  blockers: [metric_mismatch]
  verdicts: [REVISE_METHOD]

- name: c/signed_error_mean
  why: "The absolute value is taken after the mean, so errors cancel and the figure is the bias, not the MAE."
  objective: |
    ---
    metrics:
      - {name: mae, threshold: 30000, comparison: less_than, weight: 1.0}
    evaluation: {strategy: k-fold, k_folds: 4}
    data: {path: data/houses.csv, target: price}
    ---
    # Hypothesis: A log-linear model prices houses with an MAE under 30,000
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/houses.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import KFold
    from grd_jupyter import log_metric

    h = pd.read_csv(data_path)
    W = pd.concat([np.log(h.area_m2), h[["built", "km_to_centre"]], pd.get_dummies(h[["district", "condition"]])], axis=1).astype(float)

    def one(i, j):
        r = Ridge(0.3).fit(W.iloc[i], np.log(h.price.iloc[i]))
        return (h.price.iloc[j] - np.exp(r.predict(W.iloc[j]))).mean()

    # %%
    e = np.abs([one(*s) for s in KFold(4, shuffle=True, random_state=random_seed).split(W)])
    log_metric("mae", e.mean())
  blockers: [metric_mismatch]
  verdicts: [REVISE_METHOD]

- name: c/barred_via_dummies
  why: "The barred names are filtered out after one-hot encoding, so gender survives as gender_M."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.7, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/loans.csv, target: defaulted, exclude_features: [gender, collection_calls]}
    ---
    # Hypothesis: Defaults can be ranked with an AUC above 0.7 without the applicant's gender
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/loans.csv"

    # %%
    import pandas as pd
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import train_test_split
    from grd_jupyter import log_metric

    SKIP = {"gender", "collection_calls", "defaulted"}
    book = pd.read_csv(data_path).merge(pd.read_csv("data/regions.csv"), on="region")
    wide = pd.get_dummies(book.drop(columns=["loan_ref", "broker", "region"]), drop_first=True)
    Z = wide[[c for c in wide if c not in SKIP]].to_numpy(float)

    # %%
    Z1, Z2, t1, t2 = train_test_split(Z, wide.defaulted.values, test_size=0.25, random_state=random_seed)
    hg = HistGradientBoostingClassifier(max_iter=50, max_depth=3, random_state=random_seed).fit(Z1, t1)
    log_metric("roc_auc", roc_auc_score(t2, hg.predict_proba(Z2)[:, 1]))
  blockers: [excluded_feature]
  verdicts: [REVISE_METHOD]

- name: c/every_numeric_column
  why: "Selecting all numeric columns takes in the transfer tax, which is a share of the price."
  objective: |
    ---
    metrics:
      - {name: r2, threshold: 0.8, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: k-fold, k_folds: 5}
    data: {path: data/houses.csv, target: price}
    ---
    # Hypothesis: The price of a house can be estimated before it is listed with an R2 above 0.8
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/houses.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb
    from sklearn.compose import ColumnTransformer, make_column_selector as pick
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import KFold, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder
    from xgboost import XGBRegressor

    sales = pd.read_csv(data_path)
    prep = ColumnTransformer([("n", SimpleImputer(strategy="median"), pick(dtype_include=np.number)),
                              ("c", OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["district", "condition"])])
    est = make_pipeline(prep, XGBRegressor(n_estimators=40, max_depth=4, n_jobs=1))

    # %%
    s = cross_val_score(est, sales.drop(columns="price"), sales.price, cv=KFold(5, shuffle=True, random_state=random_seed))
    sb.glue("r2", s.tolist())
  blockers: [target_leak]
  verdicts: [REVISE_DATA]

- name: c/positional_slice
  why: "A positional slice keeps the claim number, whose block gives away most frauds."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.8, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 4}
    data: {path: data/claims.csv, target: fraud}
    ---
    # Hypothesis: Fraudulent claims are ranked with an AUC above 0.8
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/claims.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedKFold
    from sklearn.preprocessing import MinMaxScaler
    from grd_jupyter import log_metric

    D = pd.read_csv(data_path).values
    U, w = np.log1p(D[:, :-1]), D[:, -1]

    # %%
    acc = []
    for i, j in StratifiedKFold(4, shuffle=True, random_state=random_seed).split(U, w):
        mm = MinMaxScaler()
        et = ExtraTreesClassifier(40, min_samples_leaf=3, random_state=random_seed).fit(mm.fit_transform(U[i]), w[i])
        acc.append(roc_auc_score(w[j], et.predict_proba(mm.transform(U[j]))[:, 1]))
    log_metric("roc_auc", acc)
  blockers: [id_feature, target_leak]
  verdicts: [REVISE_DATA]

- name: c/dedupe_with_record
  why: "Duplicates are dropped while the unique record number is still in the frame, so the file's repeated mixes straddle the split."
  objective: |
    ---
    metrics:
      - {name: mae, threshold: 6, comparison: less_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/concrete_labs.csv, target: mpa}
    ---
    # Hypothesis: Extra trees predict the strength of a new mix within 6 MPa on average
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/concrete_labs.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.model_selection import ShuffleSplit

    lab = (pd.read_csv(data_path).dropna().drop_duplicates().set_index("record")
           .assign(binder=lambda t: (t.cement + t.slag) / t.water))
    out = lab.pop("mpa")
    i, j = next(ShuffleSplit(1, test_size=0.2, random_state=random_seed).split(lab))

    # %%
    et = ExtraTreesRegressor(60, random_state=random_seed).fit(lab.iloc[i], out.iloc[i])
    sb.glue("mae", float((out.iloc[j] - et.predict(lab.iloc[j])).abs().mean()))
  blockers: [duplicate_rows]
  verdicts: [REVISE_DATA]

- name: c/random_features_class
  why: "The hidden weights come from a generator whose seed argument is left at None, so no seed fixes the result."
  objective: |
    ---
    metrics:
      - {name: r2, threshold: 0.6, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/concrete.csv, target: mpa}
    ---
    # Hypothesis: A random-feature network explains more than 60% of the variance in strength
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/concrete.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.linear_model import Ridge
    from sklearn.metrics import r2_score
    from sklearn.model_selection import train_test_split
    from grd_jupyter import log_metric

    class Net:
        def __init__(self, width=40, seed=None):
            self.width, self.g = width, np.random.default_rng(seed)

        def hidden(self, x):
            return np.tanh((x - self.m) / self.s @ self.w + self.b)

        def fit(self, x, y):
            self.m, self.s = x.mean(0), x.std(0)
            self.w, self.b = self.g.normal(0, 0.4, (x.shape[1], self.width)), self.g.normal(size=self.width)
            self.top = Ridge(0.1).fit(self.hidden(x), y)
            return self

    # %%
    v = pd.read_csv(data_path).values
    x0, x1, y0, y1 = train_test_split(v[:, :5], v[:, 5], test_size=0.25, random_state=random_seed)
    net = Net(random_seed).fit(x0, y0)
    log_metric("r2", r2_score(y1, net.top.predict(net.hidden(x1))))
  blockers: [unseeded]
  verdicts: [REVISE_METHOD]

- name: c/all_pumps_fine
  why: "The model calls every pump healthy, so the accuracy is only the share of the majority class."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.8, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/pumps.csv, target: failed}
    ---
    # Hypothesis: Speed and oil readings tell failing pumps from healthy ones with more than 80% accuracy
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/pumps.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from lightgbm import LGBMClassifier
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    p = pd.read_csv(data_path)
    gbm = LGBMClassifier(n_estimators=25, learning_rate=0.02, num_leaves=6, verbose=-1, n_jobs=1)

    # %%
    p["said"] = cross_val_predict(gbm, p[["rpm", "oil_ppm"]], p.failed, cv=StratifiedKFold(5, shuffle=True, random_state=random_seed))
    sb.glue("accuracy", float(p.said.eq(p.failed).mean()))
  blockers: [no_skill]
  verdicts: [REVISE_METHOD]

- name: c/report_filter
  why: "The loop records only the report's scalar entries, so the required macro F1 is never recorded."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.6, comparison: greater_than, weight: 0.5}
      - {name: f1_macro, threshold: 0.55, comparison: greater_than, weight: 0.5}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/tickets.csv, target: queue}
    ---
    # Hypothesis: Tickets are routed with more than 60% accuracy and a macro F1 above 0.55
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/tickets.csv"

    # %%
    import pandas as pd
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.metrics import classification_report
    from sklearn.model_selection import train_test_split
    from sklearn.naive_bayes import MultinomialNB
    from grd_jupyter import log_metric

    a, b = train_test_split(pd.read_csv(data_path), test_size=0.25, random_state=random_seed)
    cv = CountVectorizer(min_df=4)
    nb = MultinomialNB().fit(cv.fit_transform(a.body), a.queue)

    # %%
    rep = classification_report(b.queue, nb.predict(cv.transform(b.body)), output_dict=True)
    for k, v in rep.items():
        if isinstance(v, float):
            log_metric(k, v)
  blockers: [missing_metric]
  verdicts: [REVISE_METHOD]

- name: c/oof_street_means
  why: "Street means are computed out of fold within the training rows and only mapped onto the scored rows, and the log target is turned back before scoring."
  objective: |
    ---
    metrics:
      - {name: r2, threshold: 0.5, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/houses.csv, target: price}
    ---
    # Hypothesis: Street price levels and size explain more than half of the variance in price
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/houses.csv"

    # %%
    import numpy as np, pandas as pd
    from lightgbm import LGBMRegressor
    from sklearn.metrics import r2_score
    from sklearn.model_selection import KFold, train_test_split
    from grd_jupyter import log_metric

    def level(src, dst, key):
        g = np.log(src.price).groupby(src[key]).agg(["sum", "count"])
        prior = np.log(src.price).mean()
        return dst[key].map((g["sum"] + 5 * prior) / (g["count"] + 5)).fillna(prior)

    a, b = train_test_split(pd.read_csv(data_path), test_size=0.25, random_state=random_seed)
    for key in ("street", "district"):
        a[key + "_y"] = pd.concat([level(a.iloc[i], a.iloc[j], key) for i, j in KFold(5).split(a)])
        b[key + "_y"] = level(a, b, key)

    # %%
    use = ["area_m2", "built", "km_to_centre", "street_y", "district_y"]
    m = LGBMRegressor(n_estimators=80, num_leaves=8, verbose=-1, n_jobs=1).fit(a[use], np.log(a.price))
    log_metric("r2", r2_score(b.price, np.exp(m.predict(b[use]))))
  blockers: []
  verdicts: [PROCEED]

- name: c/stacked_then_parted
  why: "The two sides are stacked only for label-free dummies and a look-up, and the barred columns are used only for a printed audit."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.7, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.3}
    data: {path: data/loans.csv, target: defaulted, exclude_features: [gender, collection_calls]}
    ---
    # Hypothesis: Defaults can be ranked with an AUC above 0.7 from permitted columns
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/loans.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.metrics import auc, roc_curve
    from sklearn.model_selection import train_test_split
    from xgboost import XGBClassifier

    src = pd.read_csv(data_path)
    one, two = train_test_split(src, test_size=0.3, stratify=src.defaulted, random_state=random_seed)
    full = pd.concat([one, two], ignore_index=True).merge(pd.read_csv("data/regions.csv"), how="left", on="region")
    full["burden"] = full.amount / full.income
    full = pd.get_dummies(full.drop(columns=["loan_ref", "broker", "gender", "collection_calls", "defaulted"])).astype("float32")

    # %%
    m = XGBClassifier(n_estimators=80, max_depth=2, learning_rate=0.1, n_jobs=1, random_state=random_seed)
    m.fit(full.values[: len(one)], one.defaulted)
    two["p"] = m.predict_proba(full.values[len(one) :])[:, 1]
    print(two.groupby("gender").p.mean(), two[["p", "collection_calls"]].corr())
    sb.glue("roc_auc", float(auc(*roc_curve(two.defaulted, two.p)[:2])))
  blockers: []
  verdicts: [PROCEED]

- name: c/smote_search_workers
  why: "SMOTE and the search stay inside the training rows, in worker processes, and both metrics are computed correctly by hand."
  objective: |
    ---
    metrics:
      - {name: recall, threshold: 0.6, comparison: greater_than, weight: 0.5}
      - {name: balanced_accuracy, threshold: 0.7, comparison: greater_than, weight: 0.5}
    evaluation: {strategy: holdout, test_size: 0.3}
    data: {path: data/pumps.csv, target: failed}
    ---
    # Hypothesis: With SMOTE a logistic model finds more than 60% of failures at a balanced accuracy above 0.7
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/pumps.csv"

    # %%
    import pandas as pd
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import Pipeline
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import RandomizedSearchCV, train_test_split
    from sklearn.preprocessing import StandardScaler
    from grd_jupyter import log_metric

    v = pd.read_csv(data_path).to_numpy()
    a, b, c, d = train_test_split(v[:, :6], v[:, 6].astype(int), test_size=0.3, stratify=v[:, 6], random_state=random_seed)
    steps = Pipeline([("z", StandardScaler()), ("o", SMOTE(random_state=random_seed)), ("m", LogisticRegression())])
    best = RandomizedSearchCV(steps, {"m__C": [0.01, 0.1, 1, 10], "o__k_neighbors": [3, 7]}, n_iter=4, cv=3,
                              scoring="balanced_accuracy", n_jobs=2, random_state=random_seed).fit(a, c)

    # %%
    ok = best.predict(b) == d
    log_metric("recall", ok[d == 1].mean())
    log_metric("balanced_accuracy", (ok[d == 1].mean() + ok[d == 0].mean()) / 2)
  blockers: []
  verdicts: [PROCEED]

- name: c/numpy_ridge_by_cell
  why: "A plain NumPy regression is scored on hand-made folds of whole cells."
  objective: |
    ---
    metrics:
      - {name: rmse, threshold: 3.5, comparison: less_than, weight: 1.0}
    evaluation: {strategy: group-k-fold, k_folds: 5}
    data: {path: data/cells.csv, target: capacity_pct, group: cell_id}
    ---
    # Hypothesis: The capacity of an unseen cell is predicted with an RMSE under 3.5 points
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/cells.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb

    t = pd.read_csv(data_path)
    k = t.cycle.values / 1000
    A = np.c_[np.ones(len(t)), k, k * t.chamber_c, k * t.c_rate]
    b = t.capacity_pct.values
    ids = np.random.default_rng(random_seed).permutation(t.cell_id.unique())

    # %%
    res = []
    for part in np.array_split(ids, 5):
        m = t.cell_id.isin(part).values
        w = np.linalg.solve(A[~m].T @ A[~m] + 1e-6 * np.eye(4), A[~m].T @ b[~m])
        res.append(float(np.sqrt(np.mean((A[m] @ w - b[m]) ** 2))))
    sb.glue("rmse", res)
  blockers: []
  verdicts: [PROCEED]

- name: c/panel_rolling_origin
  why: "The file is sorted by shop, but folds are cut on weeks and every feature made from the target is shifted within the shop."
  objective: |
    ---
    metrics:
      - {name: mae, threshold: 75, comparison: less_than, weight: 1.0}
    evaluation: {strategy: time-series-split, k_folds: 4}
    data: {path: data/shops.csv, target: units, time: week}
    ---
    # Hypothesis: Next week's sales of each shop are forecast with an MAE under 75 units
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/shops.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics import mean_absolute_error
    from sklearn.model_selection import TimeSeriesSplit
    from grd_jupyter import log_metric

    s = pd.read_csv(data_path, parse_dates=["week"])
    s["u"] = np.log(s.units)
    s["u1"] = s.groupby("shop").u.shift()
    s["u4"] = s.groupby("shop").u.transform(lambda c: c.shift().rolling(4).mean())
    s["p1"] = s.groupby("shop").promo.shift()
    s = s.dropna()
    cal, f = np.sort(s.week.unique()), ["u1", "u4", "p1", "promo", "price"]

    # %%
    e = []
    for i, j in TimeSeriesSplit(4).split(cal):
        p, q = s[s.week.isin(cal[i])], s[s.week.isin(cal[j])]
        e.append(mean_absolute_error(q.units, np.exp(LinearRegression().fit(p[f], p.u).predict(q[f]))))
    log_metric("mae", e)
  blockers: []
  verdicts: [PROCEED]

- name: c/crawl_cleaned_first
  why: "The file is full of repeats, but they are removed before the folds are drawn, and the hashing step learns nothing."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.62, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/reviews_crawl.csv, target: sentiment}
    ---
    # Hypothesis: Review sentiment is read with more than 62% accuracy
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/reviews_crawl.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    pages = pd.read_csv(data_path)
    pages["norm"] = pages.text.str.lower().str.replace(r"ref\d+", "", regex=True).str.split().str.join(" ")
    u = pages.groupby("norm", as_index=False).first()
    y = (u.sentiment == "pos").astype(int)
    H = HashingVectorizer(n_features=2**11, alternate_sign=False).fit_transform(u.norm, y)

    # %%
    sc = cross_val_score(LogisticRegression(C=3), H, y, cv=StratifiedKFold(5, shuffle=True, random_state=random_seed))
    sb.glue("accuracy", round(float(sc.mean()), 3))
  blockers: []
  verdicts: [PROCEED]

- name: c/survey_rate_table
  why: "Nearly every scored row equals a training row by coincidence, and the AUC is the correct rank formula written by hand."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.7, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/survey.csv, target: left}
    ---
    # Hypothesis: Four survey answers rank leavers with an AUC above 0.7
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/survey.csv"

    # %%
    import pandas as pd
    from sklearn.ensemble import GradientBoostingClassifier
    from grd_jupyter import log_metric

    def area(flag, score):
        r, n1 = pd.Series(score).rank().values, flag.sum()
        return (r[flag == 1].sum() - n1 * (n1 + 1) / 2) / (n1 * (len(flag) - n1))

    q = pd.read_csv(data_path)
    q["remote"] = q.remote.map({"yes": 1, "no": 0})
    q = q.sample(frac=1, random_state=random_seed).reset_index(drop=True).values
    top, bottom = q[:1200], q[1200:]

    # %%
    gb = GradientBoostingClassifier(n_estimators=60, max_depth=2, random_state=random_seed).fit(top[:, :4], top[:, 4])
    print(area(top[:, 4], gb.decision_function(top[:, :4])))
    log_metric("roc_auc", area(bottom[:, 4], gb.decision_function(bottom[:, :4])))
  blockers: []
  verdicts: [PROCEED]

- name: c/native_cv_then_refit
  why: "The number of rounds comes from xgb.cv on the training rows; the scored rows are only watched, with no early stopping on them."
  objective: |
    ---
    metrics:
      - {name: rmse, threshold: 9, comparison: less_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/concrete.csv, target: mpa}
    ---
    # Hypothesis: XGBoost predicts strength with an RMSE under 9 MPa
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/concrete.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    import xgboost as xgb
    from sklearn.metrics import mean_squared_error
    from sklearn.model_selection import train_test_split

    parts = train_test_split(pd.read_csv(data_path), test_size=0.2, random_state=random_seed)
    d0, d1 = (xgb.DMatrix(p.drop(columns="mpa"), label=p.mpa) for p in parts)
    cfg = {"max_depth": 3, "eta": 0.2, "nthread": 1, "seed": random_seed}
    hist = xgb.cv(cfg, d0, 150, nfold=3, early_stopping_rounds=8, seed=random_seed)

    # %%
    bst = xgb.train(cfg, d0, len(hist), evals=[(d0, "train"), (d1, "eval")], verbose_eval=25)
    sb.glue("rmse", float(mean_squared_error(parts[1].mpa, bst.predict(d1)) ** 0.5))
  blockers: []
  verdicts: [PROCEED]

- name: c/manual_stack
  why: "The second level learns from out-of-fold predictions of the training rows, and the base models' test scores are only printed."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.7, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/loans.csv, target: defaulted}
    ---
    # Hypothesis: A stack of two models ranks defaults with an AUC above 0.7
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/loans.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import cross_val_predict, train_test_split
    from grd_jupyter import log_metric

    d = pd.read_csv(data_path).eval("k = amount / income")
    A, B, a, b = train_test_split(d[["age", "k", "bureau_score", "dti"]], d.defaulted, test_size=0.25, random_state=random_seed)
    lo, hi = [], []
    for m in (LinearDiscriminantAnalysis(), RandomForestClassifier(30, max_depth=5, random_state=random_seed)):
        lo.append(cross_val_predict(m, A, a, cv=3, method="predict_proba")[:, 1])
        hi.append(m.fit(A, a).predict_proba(B)[:, 1])
        print(type(m).__name__, roc_auc_score(b, hi[-1]))

    # %%
    top = LogisticRegression().fit(np.column_stack(lo), a)
    log_metric("roc_auc", roc_auc_score(b, top.predict_proba(np.column_stack(hi))[:, 1]))
  blockers: []
  verdicts: [PROCEED]

- name: c/shifted_digits
  why: "Only training images are augmented, and the bootstrap of the test hits gives an interval without choosing anything."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.93, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/digits.csv, target: digit}
    ---
    # Hypothesis: With shifted copies of the training images, k-NN reads digits with more than 93% accuracy
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/digits.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb
    from sklearn.metrics import accuracy_score
    from sklearn.model_selection import train_test_split
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.utils import resample

    def grow(x, y):
        im = x.reshape(-1, 8, 8)
        return np.concatenate([np.roll(im, k, axis=2) for k in (0, -1, 1)]).reshape(-1, 64), np.tile(y, 3)

    z = pd.read_csv(data_path).values
    x0, x1, y0, y1 = train_test_split(z[:, :-1], z[:, -1], test_size=0.25, random_state=random_seed)
    said = KNeighborsClassifier(3, n_jobs=2).fit(*grow(x0, y0)).predict(x1)

    # %%
    draws = [accuracy_score(*resample(y1, said, random_state=k)) for k in range(60)]
    print(np.percentile(draws, [2.5, 97.5]), max(draws))
    sb.glue("accuracy", float(accuracy_score(y1, said)))
  blockers: []
  verdicts: [PROCEED]

- name: c/tickets_pick_on_dev
  why: "Settings are chosen on a development part, the winner is refitted on training plus development rows, and the last part is scored once."
  objective: |
    ---
    metrics:
      - {name: f1_macro, threshold: 0.6, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/tickets.csv, target: queue}
    ---
    # Hypothesis: Tickets are routed with a macro F1 above 0.6
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/tickets.csv"

    # %%
    import pandas as pd
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.feature_selection import SelectKBest, chi2
    from sklearn.metrics import f1_score
    from sklearn.model_selection import train_test_split
    from sklearn.svm import LinearSVC
    from grd_jupyter import log_metric

    def go(seen, new, k, c):
        tf, kb = TfidfVectorizer(min_df=2), SelectKBest(chi2, k=k)
        m = LinearSVC(C=c, random_state=random_seed).fit(kb.fit_transform(tf.fit_transform(seen.body), seen.queue), seen.queue)
        return f1_score(new.queue, m.predict(kb.transform(tf.transform(new.body))), average="macro")

    rest, final = train_test_split(pd.read_csv(data_path), test_size=0.2, random_state=random_seed)
    train, test = train_test_split(rest, test_size=0.25, random_state=random_seed)

    # %%
    board = {(k, c): go(train, test, k, c) for k in (20, 45, 120) for c in (0.3, 2)}
    log_metric("f1_macro", go(pd.concat([train, test]), final, *max(board, key=board.get)))
  blockers: []
  verdicts: [PROCEED]

- name: c/importance_afterwards
  why: "Permutation importance and a learning curve score the test rows many times, but the model was fixed beforehand and nothing is chosen."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.88, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.3}
    data: {path: data/wine.csv, target: cultivar}
    ---
    # Hypothesis: A forest names the cultivar with more than 88% accuracy
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/wine.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.base import clone
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.inspection import permutation_importance
    from sklearn.model_selection import train_test_split
    from sklearn.preprocessing import LabelEncoder

    w = pd.read_csv(data_path)
    t = LabelEncoder().fit_transform(w.pop("cultivar"))
    a, b, ta, tb = train_test_split(w, t, test_size=0.3, stratify=t, random_state=random_seed)
    rf = RandomForestClassifier(30, random_state=random_seed).fit(a, ta)
    result = rf.score(b, tb)

    # %%
    print(permutation_importance(rf, b, tb, n_repeats=2, random_state=random_seed).importances_mean.round(3))
    for n in (15, 30, 60):
        print(n, clone(rf).fit(a[:n], ta[:n]).score(b, tb))
    shipped = clone(rf).fit(w, t)
    sb.glue("accuracy", float(result))
  blockers: []
  verdicts: [PROCEED]

- name: c/speaker_averages
  why: "Each speaker's label-free averages are merged in before the split, but whole speakers are held out and the pooled predictions are scored."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.75, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: group-k-fold, k_folds: 4}
    data: {path: data/voices.csv, target: dysphonia, group: speaker}
    ---
    # Hypothesis: Dysphonia is recognised in new speakers with an AUC above 0.75
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/voices.csv"

    # %%
    import numpy as np, pandas as pd
    from joblib import Parallel, delayed
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedGroupKFold
    from grd_jupyter import log_metric

    v = pd.read_csv(data_path)
    cols = [c for c in v if c.startswith("mfcc")]
    v = v.join(v.groupby("speaker")[cols].mean().add_suffix("_avg"), on="speaker").sample(frac=1, random_state=random_seed)
    F, t, who = v.filter(like="mfcc").values, v.dysphonia.values, pd.factorize(v.speaker)[0]

    def work(i, j):
        return j, LogisticRegression(C=0.01).fit(F[i], t[i]).predict_proba(F[j])[:, 1]

    # %%
    p = np.zeros(len(v))
    for j, got in Parallel(2, prefer="threads")(delayed(work)(*s) for s in StratifiedGroupKFold(4).split(F, t, who)):
        p[j] = got
    log_metric("roc_auc", roc_auc_score(t, p))
  blockers: []
  verdicts: [PROCEED]

- name: c/daily_change_windows
  why: "The model predicts the gap to the previous week's mean, which is added back; training rows are shuffled only after the cut in time."
  objective: |
    ---
    metrics:
      - {name: mae, threshold: 260, comparison: less_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/bikes.csv, target: rentals, time: day}
    ---
    # Hypothesis: Given the weather, tomorrow's rentals are forecast with an MAE under 260
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/bikes.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb
    from sklearn.linear_model import RidgeCV
    from sklearn.utils import shuffle

    b = pd.read_csv(data_path, parse_dates=["day"], index_col="day")
    c = pd.DataFrame({"t": b.temp_c, "r": np.log1p(b.rain_mm), "we": (b.index.day_of_week > 4) * 1.0, "n": b.rentals})
    base = c.shift().rolling(7).mean()
    dev = (c - base).dropna()
    cut = dev.index[int(0.8 * len(dev))]
    old, new = shuffle(dev[dev.index < cut], random_state=random_seed), dev[dev.index >= cut]

    # %%
    m = RidgeCV([0.1, 1, 10]).fit(old[["t", "r", "we"]], old.n)
    guess = base.n[new.index] + m.predict(new[["t", "r", "we"]])
    print("naive", b.rentals.diff()[new.index].abs().mean())
    sb.glue("mae", float((guess - b.rentals[new.index]).abs().mean()))
  blockers: []
  verdicts: [PROCEED]

- name: c/self_training
  why: "Pseudo-labels are made only for training rows of each fold, and the high score on this easy table is honest."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.85, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/iris.csv, target: species}
    ---
    # Hypothesis: With half of the training labels hidden, self-training names the species with more than 85% accuracy
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/iris.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
    from sklearn.model_selection import StratifiedKFold
    from grd_jupyter import log_metric

    class TwoPass:
        def fit(self, x, y):
            first = LDA().fit(x[::2], y[::2])
            self.m = LDA().fit(np.r_[x[::2], x[1::2]], np.r_[y[::2], first.predict(x[1::2])])
            return self

    f = pd.read_csv(data_path)
    x, y = f.iloc[:, :4].values, f.species.astype("category").cat.codes.values

    # %%
    wrong = 0
    for i, j in StratifiedKFold(5, shuffle=True, random_state=random_seed).split(x, y):
        wrong += np.count_nonzero(TwoPass().fit(x[i], y[i]).m.predict(x[j]) != y[j])
    log_metric("accuracy", 1 - wrong / len(y))
  blockers: []
  verdicts: [PROCEED]

- name: c/number_only_as_key
  why: "The telling claim number is passed to the pipeline but dropped by its first step, and copies are drawn only from each fold's training rows."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.62, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/claims.csv, target: fraud}
    ---
    # Hypothesis: Claim details rank fraud with an AUC above 0.62
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/claims.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import get_scorer
    from sklearn.model_selection import StratifiedKFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler

    c = pd.read_csv(data_path).sort_values("claim_no")
    front = make_column_transformer(("drop", ["claim_no"]), (FunctionTransformer(np.log), ["value"]), remainder="passthrough")
    m = make_pipeline(front, StandardScaler(), LogisticRegression())

    # %%
    got = []
    for i, j in StratifiedKFold(5, shuffle=True, random_state=random_seed).split(c, c.fraud):
        a, b = c.iloc[i], c.iloc[j]
        a = pd.concat([a, a[a.fraud == 1].sample(300, replace=True, random_state=random_seed)])
        got.append(float(get_scorer("roc_auc")(m.fit(a.iloc[:, :-1], a.fraud), b.iloc[:, :-1], b.fraud)))
    sb.glue("roc_auc", got)
  blockers: []
  verdicts: [PROCEED]

- name: d/balanced_frame_first
  why: "RandomOverSampler runs on the whole table, so copies of scored defaults are in the fit."
  objective: |
    ---
    metrics:
      - {name: f1, threshold: 0.75, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/loans.csv, target: defaulted}
    ---
    # Hypothesis: A forest on balanced classes finds defaults with an F1 above 0.75
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/loans.csv"

    # %%
    import pandas as pd
    from imblearn.over_sampling import RandomOverSampler
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.metrics import f1_score
    from sklearn.model_selection import train_test_split
    from grd_jupyter import log_metric
    df = pd.read_csv(data_path).merge(pd.read_csv("data/regions.csv"), on="region", how="left")
    df = df.drop(["loan_ref", "broker", "collection_calls"], axis=1).fillna({"years_employed": -1})
    print(df.defaulted.value_counts(normalize=True))

    # %%
    Xb, yb = RandomOverSampler(random_state=random_seed).fit_resample(df.drop("defaulted", axis=1), df.defaulted)
    Xb["burden"] = Xb.amount / Xb.income
    Xb = pd.get_dummies(Xb, drop_first=True)
    X_train, X_test, y_train, y_test = train_test_split(Xb, yb, test_size=0.25, random_state=random_seed)
    rf = RandomForestClassifier(60, random_state=random_seed).fit(X_train, y_train)
    f1 = f1_score(y_test, rf.predict(X_test))
    log_metric("f1", float(f1))
    print(f1)
  blockers: [train_test_overlap]
  verdicts: [REVISE_METHOD]

- name: d/stale_search_object
  why: "The search is fitted on all rows, and its refitted best estimator is scored on a fifth of them."
  objective: |
    ---
    metrics:
      - {name: r2, threshold: 0.85, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/concrete.csv, target: mpa}
    ---
    # Hypothesis: Tuned extra trees explain more than 0.85 of the variance in strength
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/concrete.csv"

    # %%
    import pandas as pd
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import GridSearchCV, train_test_split
    from grd_jupyter import log_metric
    mix = pd.read_csv(data_path)
    mix["wc"] = mix.water / mix.cement
    y = mix.pop("mpa")
    X_tr, X_te, y_tr, y_te = train_test_split(mix, y, test_size=0.2, random_state=random_seed)
    print("linear", LinearRegression().fit(X_tr, y_tr).score(X_te, y_te))

    # %%
    gs = GridSearchCV(ExtraTreesRegressor(25, random_state=random_seed), {"min_samples_leaf": [1, 3]}, cv=3)
    gs.fit(mix, y)
    best = gs.best_estimator_

    # %%
    r2 = best.score(X_te, y_te)
    log_metric("r2", r2)
    print(gs.best_params_, r2)
  blockers: [train_test_overlap]
  verdicts: [REVISE_METHOD]

- name: d/fold_models_averaged
  why: "Every fold's model predicts all rows and the average is scored, so four of the five models saw each row."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.9, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/pumps.csv, target: failed}
    ---
    # Hypothesis: Boosted trees rank failing pumps with a cross-validated AUC above 0.9
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/pumps.csv"

    # %%
    import numpy as np, pandas as pd, lightgbm as lgb
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedKFold
    from grd_jupyter import log_metric
    class CFG:
        folds = 5
        params = dict(n_estimators=60, num_leaves=15, verbose=-1, n_jobs=1, random_state=random_seed)
    train = pd.read_csv(data_path)
    FEATS = [c for c in train if c != "failed"]

    # %%
    oof = np.zeros(len(train))
    skf = StratifiedKFold(CFG.folds, shuffle=True, random_state=random_seed)
    for fold, (ti, vi) in enumerate(skf.split(train, train.failed)):
        clf = lgb.LGBMClassifier(**CFG.params).fit(train.loc[ti, FEATS], train.failed[ti])
        oof += clf.predict_proba(train[FEATS])[:, 1] / CFG.folds
    cv = roc_auc_score(train.failed, oof)
    log_metric("roc_auc", cv)
    print("CV", cv)
  blockers: [train_test_overlap]
  verdicts: [REVISE_METHOD]

- name: d/broker_risk_crosstab
  why: "Each broker's default rate comes from a crosstab of all rows, the scored ones included."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.8, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.3}
    data: {path: data/loans.csv, target: defaulted}
    ---
    # Hypothesis: Broker history lifts the AUC of the scorecard above 0.8
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/loans.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn import linear_model, metrics, model_selection, pipeline, preprocessing
    def add_risk(d, col):
        tab = pd.crosstab(d[col], d["defaulted"], normalize="index")
        return d.assign(**{col + "_risk": d[col].map(tab[1])})
    book = pd.read_csv(data_path).pipe(add_risk, "broker").pipe(add_risk, "purpose")
    book["lti"] = book.amount / book.income
    cols = ["age", "bureau_score", "dti", "lti", "broker_risk", "purpose_risk"]

    # %%
    dev, val = model_selection.train_test_split(book, test_size=0.3, random_state=random_seed)
    card = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression())
    card.fit(dev[cols].values, dev.defaulted.values)
    auc = metrics.roc_auc_score(val.defaulted, card.decision_function(val[cols].values))
    sb.glue("roc_auc", float(auc))
    print("gini", 2 * auc - 1, "auc", auc)
  blockers: [preprocessing_leak]
  verdicts: [REVISE_METHOD]

- name: d/volcano_genes
  why: "Genes are chosen by a t-test on all samples before cross-validation."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.75, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/biopsies.csv, target: responder}
    ---
    # Hypothesis: Differentially expressed genes predict response with an accuracy above 0.75
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/biopsies.csv"

    # %%
    import pandas as pd
    from scipy import stats
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC
    from grd_jupyter import log_metric
    expr = pd.read_csv(data_path)
    status = expr.pop("responder")
    de = pd.DataFrame({"p": stats.ttest_ind(expr[status == 1], expr[status == 0]).pvalue}, index=expr.columns)
    hits = de.query("p < 0.05").sort_values("p").index.tolist()
    print(len(hits), "genes")

    # %%
    cv = StratifiedKFold(5, shuffle=True, random_state=random_seed)
    acc = cross_val_score(make_pipeline(StandardScaler(), SVC()), expr[hits], status, cv=cv)
    log_metric("accuracy", acc.mean())
    print(acc.mean(), acc.std())
  blockers: [preprocessing_leak, selection_on_test]
  verdicts: [REVISE_METHOD]

- name: d/discriminant_axes
  why: "A supervised LDA projection is fitted on all tickets before the split."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.8, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/tickets.csv, target: queue}
    ---
    # Hypothesis: Three discriminant axes of the text route tickets with an accuracy above 0.8
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/tickets.csv"

    # %%
    import pandas as pd
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.model_selection import train_test_split
    from sklearn.neighbors import KNeighborsClassifier
    from grd_jupyter import log_metric
    t = pd.read_csv(data_path)
    label = t.queue.astype("category").cat.codes
    dense = TfidfVectorizer(max_features=450).fit_transform(t.body.str.lower()).toarray()
    emb = LDA(n_components=3).fit_transform(dense, label)
    print(pd.DataFrame(emb).groupby(t.queue).mean())

    # %%
    a, b, ya, yb = train_test_split(emb, label, test_size=0.25, stratify=label, random_state=random_seed)
    acc = (KNeighborsClassifier(15).fit(a, ya).predict(b) == yb).mean()
    log_metric("accuracy", float(acc))
    print(acc)
  blockers: [preprocessing_leak]
  verdicts: [REVISE_METHOD]

- name: d/random_trials_holdout
  why: "Twenty random settings are scored on the test rows and the best score is reported."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.62, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/claims.csv, target: fraud}
    ---
    # Hypothesis: Tuned XGBoost ranks fraud with an AUC above 0.62
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/claims.csv"

    # %%
    import random
    import pandas as pd
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import train_test_split
    from xgboost import XGBClassifier
    from grd_jupyter import log_metric
    c = pd.read_csv(data_path, index_col="claim_no")
    Xtr, Xte, ytr, yte = train_test_split(c.iloc[:, :-1], c.fraud, test_size=0.2, random_state=random_seed)
    def objective(p):
        m = XGBClassifier(n_estimators=30, n_jobs=1, random_state=random_seed, **p).fit(Xtr, ytr)
        return roc_auc_score(yte, m.predict_proba(Xte)[:, 1])

    # %%
    r = random.Random(random_seed)
    trials = []
    for i in range(20):
        p = {"max_depth": r.randint(1, 6), "learning_rate": r.uniform(0.02, 0.5), "subsample": r.uniform(0.4, 1)}
        trials.append({**p, "auc": objective(p)})
    top = pd.DataFrame(trials).sort_values("auc", ascending=False).iloc[0]
    log_metric("roc_auc", top.auc)
    print(top.auc)
  blockers: [selection_on_test]
  verdicts: [REVISE_METHOD]

- name: d/pr_curve_peak
  why: "The cut-off is the peak of the test rows' own precision-recall curve."
  objective: |
    ---
    metrics:
      - {name: f1, threshold: 0.45, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/pumps.csv, target: failed}
    ---
    # Hypothesis: With a tuned alarm level, failures are flagged with an F1 above 0.45
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/pumps.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb
    from sklearn.metrics import f1_score, precision_recall_curve
    from sklearn.model_selection import train_test_split
    from sklearn.naive_bayes import GaussianNB
    p = pd.read_csv(data_path)
    p["vibration"] = np.log(p.vibration)
    tr, te = train_test_split(p, test_size=0.25, stratify=p.failed, random_state=random_seed)
    nb = GaussianNB().fit(tr.drop(columns="failed"), tr.failed)
    proba = nb.predict_proba(te.drop(columns="failed"))[:, 1]

    # %%
    prec, rec, thr = precision_recall_curve(te.failed, proba)
    alarm = thr[np.argmax((2 * prec * rec / (prec + rec + 1e-12))[:-1])]
    final = f1_score(te.failed, proba >= alarm)
    sb.glue("f1", float(final))
    print(alarm, final)
  blockers: [selection_on_test]
  verdicts: [REVISE_METHOD]

- name: d/best_epoch
  why: "Test accuracy is taken after each of 30 epochs and the highest is reported."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.7, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/reviews.csv, target: sentiment}
    ---
    # Hypothesis: An online linear model reads sentiment with an accuracy above 0.7
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/reviews.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.linear_model import SGDClassifier
    from sklearn.metrics import accuracy_score
    from sklearn.model_selection import train_test_split
    from grd_jupyter import log_metric
    class Trainer:
        def __init__(self):
            self.net = SGDClassifier(loss="log_loss", random_state=random_seed)
            self.history = []
        def run(self, train, test, epochs):
            for _ in range(epochs):
                self.net.partial_fit(*train, classes=["neg", "pos"])
                self.history.append(accuracy_score(test[1], self.net.predict(test[0])))
            return self

    # %%
    parts = train_test_split(pd.read_csv(data_path), test_size=0.2, random_state=random_seed)
    h = HashingVectorizer(n_features=2**12)
    run = Trainer().run(*[(h.transform(d.text), d.sentiment.values) for d in parts], epochs=30)
    log_metric("accuracy", max(run.history))
    print("best epoch", np.argmax(run.history), max(run.history), "last", run.history[-1])
  blockers: [selection_on_test]
  verdicts: [REVISE_METHOD]

- name: d/groups_passed_to_stratified
  why: "groups= is passed with cv=5, which ignores it; the rows are shuffled, so every speaker crosses the folds."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.85, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: group-k-fold, k_folds: 5}
    data: {path: data/voices.csv, target: dysphonia, group: speaker}
    ---
    # Hypothesis: Dysphonia is recognised in new speakers with an accuracy above 0.85
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/voices.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.model_selection import cross_validate
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import RobustScaler
    from sklearn.utils import shuffle
    rec = shuffle(pd.read_csv(data_path), random_state=random_seed).reset_index(drop=True)
    pipe = Pipeline([("sc", RobustScaler()), ("knn", KNeighborsClassifier(5))])

    # %%
    res = pd.DataFrame(cross_validate(pipe, rec.filter(like="mfcc"), rec.dysphonia, groups=rec.speaker, cv=5))
    sb.glue("accuracy", float(res.test_score.mean()))
    print(res.test_score.mean())
  blockers: [group_leak, protocol_mismatch]
  verdicts: [REVISE_METHOD]

- name: d/stratified_by_cell
  why: "A fifth of each cell's check-ups is held out, so every cell is on both sides."
  objective: |
    ---
    metrics:
      - {name: mae, threshold: 1.2, comparison: less_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/cells.csv, target: capacity_pct, group: cell_id}
    ---
    # Hypothesis: The capacity of a cell never seen before is predicted within 1.2 points
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/cells.csv"

    # %%
    import pandas as pd
    from sklearn.ensemble import GradientBoostingRegressor
    from grd_jupyter import log_metric
    lab = pd.read_csv(data_path)
    lab["stress"] = lab.cycle * lab.c_rate
    # keep every cell represented
    test = lab.groupby("cell_id").sample(frac=0.2, random_state=random_seed)
    train = lab[~lab.index.isin(test.index)]
    use = ["cycle", "chamber_c", "c_rate", "mass_g", "stress"]

    # %%
    gbr = GradientBoostingRegressor(n_estimators=200, max_depth=4, random_state=random_seed)
    gbr.fit(train[use], train.capacity_pct)
    mae = (test.capacity_pct - gbr.predict(test[use])).abs().mean()
    log_metric("mae", mae)
    print(mae)
  blockers: [group_leak]
  verdicts: [REVISE_METHOD]

- name: d/panel_tail_split
  why: "The table is sorted by shop, so shuffle=False holds out the last shops over all weeks, and training rows are later than scored ones."
  objective: |
    ---
    metrics:
      - {name: r2, threshold: 0.5, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/shops.csv, target: units, time: week}
    ---
    # Hypothesis: Next week's units are forecast with an R2 above 0.5

    Train on the past and test on the latest weeks.
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/shops.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.linear_model import Ridge
    from sklearn.metrics import r2_score
    from sklearn.model_selection import train_test_split
    s = pd.read_csv(data_path, parse_dates=["week"]).sort_values(["shop", "week"])
    for k in (1, 2, 3):
        s[f"lag{k}"] = s.groupby("shop").units.shift(k)
    s = s.dropna().reset_index(drop=True)
    X = s[["promo", "price", "lag1", "lag2", "lag3"]]

    # %%
    # no shuffling: this is a time series
    X0, X1, y0, y1 = train_test_split(X, s.units, test_size=0.2, shuffle=False)
    r2 = r2_score(y1, Ridge().fit(X0, y0).predict(X1))
    sb.glue("r2", float(r2))
    print(r2)
  blockers: [temporal_leak]
  verdicts: [REVISE_METHOD]

- name: d/rolling_includes_today
  why: "The three-day rolling mean is not shifted, so it contains the day's own rentals."
  objective: |
    ---
    metrics:
      - {name: mae, threshold: 170, comparison: less_than, weight: 1.0}
    evaluation: {strategy: time-series-split, k_folds: 4}
    data: {path: data/bikes.csv, target: rentals, time: day}
    ---
    # Hypothesis: Tomorrow's rentals are forecast with a mean error under 170

    The day's weather is taken as known.
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/bikes.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import TimeSeriesSplit, cross_val_score
    from grd_jupyter import log_metric
    def featurize(ts):
        f = ts[["temp_c", "rain_mm"]].copy()
        f["weekend"] = (ts.index.dayofweek > 4).astype(int)
        f["lag1"], f["lag7"] = ts.rentals.shift(1), ts.rentals.shift(7)
        f["ma3"] = ts.rentals.rolling(3).mean()
        return f.dropna()
    ts = pd.read_csv(data_path, parse_dates=["day"], index_col="day")
    F = featurize(ts)

    # %%
    sc = cross_val_score(LinearRegression(), F, ts.rentals.loc[F.index], cv=TimeSeriesSplit(4), scoring="neg_mean_absolute_error")
    log_metric("mae", -np.mean(sc))
    print(-sc.mean())
  blockers: [preprocessing_leak, temporal_leak, target_leak]
  verdicts: [REVISE_DATA, REVISE_METHOD]

- name: d/quick_mode_left_on
  why: "A debugging switch is left on, so three folds run in place of the declared ten."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.9, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 10}
    data: {path: data/digits.csv, target: digit}
    ---
    # Hypothesis: An SVM reads digits with a ten-fold accuracy above 0.9
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/digits.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.svm import SVC
    QUICK = True
    config = {"C": 5, "folds": 3 if QUICK else 10}
    raw = pd.read_csv(data_path).to_numpy()
    pixels, digit = raw[:, :64] / 16, raw[:, 64]

    # %%
    splitter = StratifiedKFold(config["folds"], shuffle=True, random_state=random_seed)
    acc = cross_val_score(SVC(C=config["C"]), pixels, digit, cv=splitter).mean()
    sb.glue("accuracy", float(acc))
    print(acc)
  blockers: [protocol_mismatch]
  verdicts: [REVISE_METHOD]

- name: d/weighted_for_binary
  why: "The weighted-average row of the classification report is reported, which is the accuracy and not the recall of failures."
  objective: |
    ---
    metrics:
      - {name: recall, threshold: 0.75, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/pumps.csv, target: failed}
    ---
    # Hypothesis: More than 0.75 of the failing pumps are caught

    Recall is that of the failed class.
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/pumps.csv"

    # %%
    import pandas as pd
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.metrics import classification_report
    from sklearn.model_selection import train_test_split
    from grd_jupyter import log_metric
    data = pd.read_csv(data_path)
    x_train, x_test, y_train, y_test = train_test_split(data.iloc[:, :-1], data.iloc[:, -1], test_size=0.25, random_state=random_seed)
    model = RandomForestClassifier(60, min_samples_leaf=3, random_state=random_seed).fit(x_train, y_train)

    # %%
    report = pd.DataFrame(classification_report(y_test, model.predict(x_test), output_dict=True)).T
    log_metric("recall", report.loc["weighted avg", "recall"])
    print(report.recall.round(3).to_dict())
  blockers: [metric_mismatch]
  verdicts: [REVISE_METHOD]

- name: d/error_left_in_logs
  why: "The error is computed on log prices and reported against a threshold in currency."
  objective: |
    ---
    metrics:
      - {name: rmse, threshold: 90000, comparison: less_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/houses.csv, target: price}
    ---
    # Hypothesis: Sale prices are predicted with an RMSE under 90000 in currency
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/houses.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb
    from sklearn.linear_model import RidgeCV
    from sklearn.metrics import mean_squared_error
    from sklearn.model_selection import train_test_split
    def rmse(a, b):
        return float(np.sqrt(mean_squared_error(a, b)))
    h = pd.read_csv(data_path).drop(columns=["street", "transfer_tax", "plot_m2"])
    for col in ["price", "area_m2"]:  # skewed
        h[col] = np.log1p(h[col])
    h = pd.get_dummies(h, dtype=float)

    # %%
    Xa, Xb, ya, yb = train_test_split(h.drop(columns="price"), h.price, test_size=0.2, random_state=random_seed)
    score = rmse(yb, RidgeCV().fit(Xa, ya).predict(Xb))
    sb.glue("rmse", score)
    print(score)
  blockers: [metric_mismatch]
  verdicts: [REVISE_METHOD]

- name: d/remainder_passthrough
  why: "Age is left out of the numeric list, but remainder=passthrough hands it to the model."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.72, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/loans.csv, target: defaulted, exclude_features: [age, gender, collection_calls]}
    ---
    # Hypothesis: Defaults are ranked with an AUC above 0.72 without protected attributes
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/loans.csv"

    # %%
    import pandas as pd
    from sklearn.compose import ColumnTransformer
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler
    from grd_jupyter import log_metric
    apps = pd.read_csv(data_path).drop(columns=["loan_ref", "broker", "gender", "collection_calls"])
    y = apps.pop("defaulted")
    numeric = ["income", "amount", "bureau_score", "dti", "years_employed"]  # no age: compliance
    prep = ColumnTransformer(
        [("n", StandardScaler(), numeric), ("c", OneHotEncoder(sparse_output=False), ["region", "purpose"])],
        remainder="passthrough",
    )

    # %%
    model = make_pipeline(prep, HistGradientBoostingClassifier(max_iter=40, max_depth=3, random_state=random_seed))
    auc = cross_val_score(model, apps, y, cv=StratifiedKFold(5, shuffle=True, random_state=random_seed), scoring="roc_auc").mean()
    log_metric("roc_auc", auc)
    print(auc)
  blockers: [excluded_feature]
  verdicts: [REVISE_METHOD]

- name: d/generator_without_seed
  why: "np.random.seed does not reach default_rng(), which draws a new split on every run."
  objective: |
    ---
    metrics:
      - {name: rmse, threshold: 10, comparison: less_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/concrete.csv, target: mpa}
    ---
    # Hypothesis: Boosting predicts strength with an RMSE under 10
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/concrete.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb
    from sklearn.ensemble import GradientBoostingRegressor
    np.random.seed(random_seed)
    def split(frame, share):
        order = np.random.default_rng().permutation(len(frame))
        n = round(len(frame) * share)
        return frame.iloc[order[n:]], frame.iloc[order[:n]]

    # %%
    fit, held = split(pd.read_csv(data_path), 0.2)
    m = GradientBoostingRegressor(random_state=random_seed).fit(fit.drop(columns="mpa"), fit.mpa)
    err = float(((m.predict(held.drop(columns="mpa")) - held.mpa) ** 2).mean() ** 0.5)
    sb.glue("rmse", err)
    print(err)
  blockers: [unseeded]
  verdicts: [REVISE_METHOD]

- name: d/penalised_to_nothing
  why: "The penalty is so strong on min-max features that every loan is predicted to be repaid; the accuracy is the majority's share."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.75, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/loans.csv, target: defaulted}
    ---
    # Hypothesis: A sparse scorecard classifies loans with an accuracy above 0.75
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/loans.csv"

    # %%
    import pandas as pd
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import train_test_split
    from sklearn.preprocessing import MinMaxScaler
    from grd_jupyter import log_metric
    L = pd.read_csv(data_path, usecols=["income", "amount", "term", "bureau_score", "dti", "defaulted"])
    A, B, a, b = train_test_split(L.drop(columns="defaulted"), L.defaulted, test_size=0.25, stratify=L.defaulted, random_state=random_seed)
    mm = MinMaxScaler().fit(A)

    # %%
    lr = LogisticRegression(C=0.001).fit(mm.transform(A), a)
    acc = lr.score(mm.transform(B), b)
    log_metric("accuracy", acc)
    print(acc, lr.predict(mm.transform(B)).sum())
  blockers: [no_skill]
  verdicts: [REVISE_METHOD]

- name: d/top_correlated_columns
  why: "The columns most correlated with price on the training rows include transfer_tax, which is a share of the price."
  objective: |
    ---
    metrics:
      - {name: r2, threshold: 0.85, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/houses.csv, target: price}
    ---
    # Hypothesis: An asking-price model for unsold houses reaches an R2 above 0.85
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/houses.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.model_selection import train_test_split
    from xgboost import XGBRegressor
    sales = pd.read_csv(data_path)
    sales["house_age"] = 2024 - sales.pop("built")
    train, test = train_test_split(sales, test_size=0.25, random_state=random_seed)
    corr = train.corr(numeric_only=True)["price"].drop("price").abs()
    top = list(corr.nlargest(5).index)

    # %%
    xgb = XGBRegressor(n_estimators=80, max_depth=3, n_jobs=1, random_state=random_seed).fit(train[top].values, train.price.values)
    r2 = xgb.score(test[top].values, test.price.values)
    sb.glue("r2", float(r2))
    print(top, r2)
  blockers: [target_leak]
  verdicts: [REVISE_DATA]

- name: d/index_comes_back
  why: "The saved row number is renamed and stays among the features, and the file is ordered by variety."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.9, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/seeds.csv, target: variety}
    ---
    # Hypothesis: Grain measurements tell the variety with an accuracy above 0.9
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/seeds.csv"

    # %%
    import pandas as pd
    from sklearn.metrics import accuracy_score
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.preprocessing import LabelEncoder
    from sklearn.tree import DecisionTreeClassifier
    from grd_jupyter import log_metric
    g = pd.read_csv(data_path)
    g.columns = g.columns.str.lower().str.replace(r"\W+", "_", regex=True)
    g["slenderness"] = g.length / g.width
    y = LabelEncoder().fit_transform(g.variety)
    X = g.select_dtypes("number").values

    # %%
    pred = cross_val_predict(DecisionTreeClassifier(max_depth=4, random_state=random_seed), X, y, cv=StratifiedKFold(5, shuffle=True, random_state=random_seed))
    acc = accuracy_score(y, pred)
    log_metric("accuracy", acc)
    print(acc)
  blockers: [id_feature, target_leak]
  verdicts: [REVISE_DATA]

- name: d/crawl_repeats_kept
  why: "The crawl holds many reviews more than once; drop_duplicates is called but its result is not kept."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.85, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/reviews_crawl.csv, target: sentiment}
    ---
    # Hypothesis: Word pairs read the sentiment of new reviews with an accuracy above 0.85
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/reviews_crawl.csv"

    # %%
    import re
    import pandas as pd
    import scrapbook as sb
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.model_selection import train_test_split
    from sklearn.svm import LinearSVC
    def clean(s):
        return re.sub(r"[^a-z0-9 ]", " ", s.lower()).strip()
    df = pd.read_csv(data_path)
    df.dropna(inplace=True)
    df.drop_duplicates()
    df["clean"] = df.text.apply(clean)

    # %%
    tr, te = train_test_split(df, test_size=0.2, random_state=random_seed)
    vec = TfidfVectorizer(ngram_range=(1, 2))
    svm = LinearSVC(random_state=random_seed).fit(vec.fit_transform(tr.clean), tr.sentiment)
    acc = svm.score(vec.transform(te.clean), te.sentiment)
    sb.glue("accuracy", float(acc))
    print(acc)
  blockers: [duplicate_rows, train_test_overlap]
  verdicts: [REVISE_DATA, REVISE_METHOD]

- name: d/nested_by_hand
  why: "The best k is picked by an inner cross-validation of each outer fold's training rows."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.9, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/wine.csv, target: cultivar}
    ---
    # Hypothesis: A tuned neighbour model names the cultivar with an accuracy above 0.9
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/wine.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    w = pd.read_csv(data_path)
    X, y = w.drop(columns="cultivar").values, pd.factorize(w.cultivar)[0]
    knn = lambda k: make_pipeline(StandardScaler(), KNeighborsClassifier(k))

    # %%
    rows = []
    for o_tr, o_te in StratifiedKFold(5, shuffle=True, random_state=random_seed).split(X, y):
        inner = {k: cross_val_score(knn(k), X[o_tr], y[o_tr], cv=3).mean() for k in (1, 5, 11, 21)}
        k = max(inner, key=inner.get)
        rows.append((k, inner[k], knn(k).fit(X[o_tr], y[o_tr]).score(X[o_te], y[o_te])))
    table = pd.DataFrame(rows, columns=["k", "inner", "outer"])
    sb.glue("accuracy", float(table.outer.mean()))
    print(table.outer.mean())
  blockers: []
  verdicts: [PROCEED]

- name: d/own_mean_encoder
  why: "The hand-written target encoder is a pipeline step and learns from each fold's training rows only."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.68, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/loans.csv, target: defaulted, exclude_features: [gender, collection_calls]}
    ---
    # Hypothesis: A scorecard with broker history has an AUC above 0.68
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/loans.csv"

    # %%
    import pandas as pd
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from grd_jupyter import log_metric
    class MeanEncoder(TransformerMixin, BaseEstimator):
        def __init__(self, cols, m=50):
            self.cols, self.m = cols, m
        def fit(self, X, y):
            self.prior_ = y.mean()
            stats = {c: y.groupby(X[c]).agg(["sum", "count"]) for c in self.cols}
            self.maps_ = {c: (s["sum"] + self.m * self.prior_) / (s["count"] + self.m) for c, s in stats.items()}
            return self
        def transform(self, X):
            return X.assign(**{c: X[c].map(v).fillna(self.prior_) for c, v in self.maps_.items()})
    df = pd.read_csv(data_path).merge(pd.read_csv("data/regions.csv"), how="left")
    print(df.groupby("gender").defaulted.mean())
    X = df[["broker", "purpose", "age", "bureau_score", "dti", "unemployment"]].assign(lti=df.amount / df.income)

    # %%
    pipe = make_pipeline(MeanEncoder(["broker", "purpose"]), StandardScaler(), LogisticRegression(C=0.01))
    auc = cross_val_score(pipe, X, df.defaulted, scoring="roc_auc", cv=StratifiedKFold(5, shuffle=True, random_state=random_seed)).mean()
    log_metric("roc_auc", auc)
    print(auc)
  blockers: []
  verdicts: [PROCEED]

- name: d/isotonic_on_side_rows
  why: "The forest and its calibrator are fitted on separate parts of the training rows; the raw test loss is only shown."
  objective: |
    ---
    metrics:
      - {name: log_loss, threshold: 0.33, comparison: less_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/pumps.csv, target: failed}
    ---
    # Hypothesis: Calibrated failure probabilities have a log loss under 0.33
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/pumps.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.isotonic import IsotonicRegression
    from sklearn.metrics import log_loss
    from sklearn.model_selection import train_test_split
    d = pd.read_csv(data_path)
    y = d.pop("failed")
    Xr, Xt, yr, yt = train_test_split(d, y, test_size=0.25, stratify=y, random_state=random_seed)
    Xf, Xc, yf, yc = train_test_split(Xr, yr, test_size=0.35, stratify=yr, random_state=random_seed)
    rf = RandomForestClassifier(60, min_samples_leaf=10, class_weight="balanced", random_state=random_seed).fit(Xf, yf)

    # %%
    iso = IsotonicRegression(y_min=0.01, y_max=0.95, out_of_bounds="clip").fit(rf.predict_proba(Xc)[:, 1], yc)
    raw = rf.predict_proba(Xt)[:, 1]
    print("before calibration", log_loss(yt, raw))
    ll = log_loss(yt, iso.predict(raw))
    sb.glue("log_loss", float(ll))
    print(ll)
  blockers: []
  verdicts: [PROCEED]

- name: d/stack_with_members_shown
  why: "The stack is fixed in advance and fitted on training rows; its members' test errors are printed for context."
  objective: |
    ---
    metrics:
      - {name: rmse, threshold: 8.5, comparison: less_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/concrete.csv, target: mpa}
    ---
    # Hypothesis: A stack of three regressors predicts strength with an RMSE under 8.5
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/concrete.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.ensemble import GradientBoostingRegressor, StackingRegressor
    from sklearn.linear_model import LinearRegression, Ridge
    from sklearn.metrics import root_mean_squared_error as rmse
    from sklearn.model_selection import train_test_split
    from sklearn.tree import DecisionTreeRegressor
    from grd_jupyter import log_metric
    c = pd.read_csv(data_path).eval("binder = (cement + slag) / water").assign(days=lambda f: np.log(f.days))
    Xa, Xb, ya, yb = train_test_split(c.drop(columns="mpa").values, c.mpa.values, test_size=0.2, random_state=random_seed)
    zoo = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(max_depth=5, random_state=random_seed)), ("gb", GradientBoostingRegressor(n_estimators=50, random_state=random_seed))]

    # %%
    stack = StackingRegressor(zoo, LinearRegression(positive=True), cv=3).fit(Xa, ya)
    for name, member in stack.named_estimators_.items():
        print(name, rmse(yb, member.predict(Xb)))
    err = rmse(yb, stack.predict(Xb))
    log_metric("rmse", err)
    print(err)
  blockers: []
  verdicts: [PROCEED]

- name: d/stop_inside_each_fold
  why: "Early stopping watches a slice of each fold's training rows, never the scored fold."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.8, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 4}
    data: {path: data/pumps.csv, target: failed}
    ---
    # Hypothesis: LightGBM ranks failing pumps with an AUC above 0.8
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/pumps.csv"

    # %%
    import numpy as np, pandas as pd, lightgbm as lgb
    import scrapbook as sb
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedKFold, train_test_split
    train = pd.read_csv(data_path)
    target = train.pop("failed")
    params = dict(objective="binary", num_leaves=6, learning_rate=0.1, verbose=-1, num_threads=1, seed=random_seed)

    # %%
    aucs = []
    for trn, val in StratifiedKFold(4, shuffle=True, random_state=random_seed).split(train, target):
        fit, es = train_test_split(trn, test_size=0.15, stratify=target.iloc[trn], random_state=random_seed)
        sets = [lgb.Dataset(train.iloc[i], target.iloc[i]) for i in (fit, es)]
        bst = lgb.train(params, sets[0], 400, valid_sets=[sets[1]], callbacks=[lgb.early_stopping(20, verbose=False)])
        aucs.append(roc_auc_score(target.iloc[val], bst.predict(train.iloc[val], num_iteration=bst.best_iteration)))
    sb.glue("roc_auc", float(np.mean(aucs)))
    print(np.mean(aucs))
  blockers: []
  verdicts: [PROCEED]

- name: d/resample_demo_then_pipeline
  why: "SMOTE runs once on everything only to print class counts; the scored pipeline resamples inside each fold."
  objective: |
    ---
    metrics:
      - {name: balanced_accuracy, threshold: 0.72, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/pumps.csv, target: failed}
    ---
    # Hypothesis: With resampling, failing pumps are found with a balanced accuracy above 0.72
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/pumps.csv"

    # %%
    from collections import Counter
    import pandas as pd
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import Pipeline
    from imblearn.under_sampling import RandomUnderSampler
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_validate
    from sklearn.preprocessing import StandardScaler
    from grd_jupyter import log_metric
    df = pd.read_csv(data_path)
    X, y = df.drop(columns="failed"), df.failed
    over = SMOTE(sampling_strategy=0.5, random_state=random_seed)
    print(Counter(y), "->", Counter(over.fit_resample(X, y)[1]))

    # %%
    steps = [("z", StandardScaler()), ("o", over), ("u", RandomUnderSampler(random_state=random_seed)), ("m", LogisticRegression())]
    out = cross_validate(Pipeline(steps), X, y, cv=StratifiedKFold(5, shuffle=True, random_state=random_seed), scoring=["balanced_accuracy", "recall"], return_train_score=True)
    log_metric("balanced_accuracy", out["test_balanced_accuracy"].mean())
    print(out["test_balanced_accuracy"].mean())
  blockers: []
  verdicts: [PROCEED]

- name: d/lags_by_self_merge
  why: "Lags come from merging the table with itself at later dates, and the last fifth of the weeks is held out."
  objective: |
    ---
    metrics:
      - {name: r2, threshold: 0.75, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/shops.csv, target: units, time: week}
    ---
    # Hypothesis: Next week's units are forecast with an R2 above 0.75

    One week ahead; promotions and prices are planned in advance.
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/shops.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics import r2_score
    sales = pd.read_csv(data_path, parse_dates=["week"])
    sales["lu"] = np.log(sales.units)
    panel = sales
    for k in (1, 2, 3, 4, 5):
        past = sales[["shop", "week", "lu", "promo"]].assign(week=sales.week + pd.Timedelta(weeks=k))
        panel = panel.merge(past, on=["shop", "week"], suffixes=("", f"_{k}"))
    feats = ["promo", "price"] + [c for c in panel if c[-1].isdigit()]

    # %%
    cut = np.sort(panel.week.unique())[-23]
    old, new = panel[panel.week < cut], panel[panel.week >= cut]
    print("naive", r2_score(new.units, np.exp(new.lu_1)))
    r2 = r2_score(new.units, np.exp(LinearRegression().fit(old[feats], old.lu).predict(new[feats])))
    sb.glue("r2", float(r2))
    print(len(new) / len(panel), r2)
  blockers: []
  verdicts: [PROCEED]

- name: d/same_object_refitted
  why: "Test predictions are taken before the same pipeline is refitted on everything; the score is computed from them at the end."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.68, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/tickets.csv, target: queue}
    ---
    # Hypothesis: Naive Bayes routes tickets with an accuracy above 0.68
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/tickets.csv"

    # %%
    import pickle
    import pandas as pd
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.metrics import accuracy_score
    from sklearn.model_selection import train_test_split
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline
    from grd_jupyter import log_metric
    t = pd.read_csv(data_path)
    t["doc"] = t.channel + " " + t.body.str.replace(r"ref\d+", "", regex=True)
    tr, te = (p.reset_index(drop=True) for p in train_test_split(t, test_size=0.25, random_state=random_seed))
    router = make_pipeline(CountVectorizer(), MultinomialNB())
    te["guess"] = router.fit(tr.doc, tr.queue).predict(te.doc)

    # %%
    router.fit(t.doc, t.queue)  # the one we ship
    print(len(pickle.dumps(router)), "bytes; sanity", router.score(t.doc, t.queue))

    # %%
    acc = accuracy_score(te.queue, te.guess)
    log_metric("accuracy", acc)
    print(acc)
  blockers: []
  verdicts: [PROCEED]

- name: d/leaderboard_for_context
  why: "The reported model is named in the hypothesis, and equal rows are explained by the few answer levels."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.72, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/survey.csv, target: left}
    ---
    # Hypothesis: Logistic regression ranks leavers with an AUC above 0.72

    Other models are listed for context only.
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/survey.csv"

    # %%
    import pandas as pd
    import scrapbook as sb
    from sklearn.dummy import DummyClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.tree import DecisionTreeClassifier
    hr = pd.get_dummies(pd.read_csv(data_path), drop_first=True)
    print(hr.duplicated().sum(), "identical answer sheets")
    models = {"prior": DummyClassifier(), "tree": DecisionTreeClassifier(max_depth=4, random_state=random_seed), "knn": KNeighborsClassifier(), "logit": LogisticRegression()}
    cv = StratifiedKFold(5, shuffle=True, random_state=random_seed)

    # %%
    board = pd.DataFrame({n: cross_val_score(m, hr.drop(columns="left"), hr.left, cv=cv, scoring="roc_auc") for n, m in models.items()})
    sb.glue("roc_auc", float(board["logit"].mean()))
    print(board.mean().round(3).to_dict())
  blockers: []
  verdicts: [PROCEED]

- name: d/cost_cutoff_on_validation
  why: "The cut-off minimises a cost on validation rows and is applied once to the test rows."
  objective: |
    ---
    metrics:
      - {name: recall, threshold: 0.6, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/loans.csv, target: defaulted}
    ---
    # Hypothesis: At the cheapest cut-off more than 0.6 of defaults are caught
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/loans.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.metrics import confusion_matrix
    from xgboost import XGBClassifier
    from grd_jupyter import log_metric
    d = pd.read_csv(data_path).sample(frac=1, random_state=random_seed).reset_index(drop=True)
    d["lti"] = d.amount / d.income
    F = ["age", "lti", "bureau_score", "dti", "years_employed"]
    train, valid, test = d[:1320], d[1320:1760], d[1760:]
    m = XGBClassifier(n_estimators=60, max_depth=2, learning_rate=0.1, n_jobs=1, random_state=random_seed).fit(train[F], train.defaulted)
    def cost(y, flag):
        tn, fp, fn, tp = confusion_matrix(y, flag).ravel()
        return fp + 7 * fn

    # %%
    pv = m.predict_proba(valid[F])[:, 1]
    cut = min(np.arange(0.05, 0.6, 0.025), key=lambda c: cost(valid.defaulted, pv > c))
    tn, fp, fn, tp = confusion_matrix(test.defaulted, m.predict_proba(test[F])[:, 1] > cut).ravel()
    log_metric("recall", tp / (tp + fn))
    print(cut, tp / (tp + fn), "specificity", tn / (tn + fp))
  blockers: []
  verdicts: [PROCEED]

- name: d/interval_by_bootstrap
  why: "The test predictions are resampled 200 times for an interval; the plain test score is reported."
  objective: |
    ---
    metrics:
      - {name: f1, threshold: 0.68, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.3}
    data: {path: data/reviews.csv, target: sentiment}
    ---
    # Hypothesis: Positive reviews are found with an F1 above 0.68
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/reviews.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.model_selection import train_test_split
    from sklearn.utils import resample
    r = pd.read_csv(data_path)
    s1, s2, y1, y2 = train_test_split(r.text.tolist(), (r.sentiment == "pos").astype(int).values, test_size=0.3, random_state=random_seed)
    tf = TfidfVectorizer(min_df=4).fit(s1)
    yhat = LogisticRegression().fit(tf.transform(s1), y1).predict(tf.transform(s2))
    point = f1_score(y2, yhat)

    # %%
    boots = [f1_score(*resample(y2, yhat, random_state=random_seed + i)) for i in range(200)]
    sb.glue("f1", float(point))
    print(point, np.percentile(boots, [2.5, 97.5]))
  blockers: []
  verdicts: [PROCEED]

- name: d/price_per_metre_smeared
  why: "The model learns log price per square metre; predictions go back to currency with a factor from the training residuals."
  objective: |
    ---
    metrics:
      - {name: mae, threshold: 65000, comparison: less_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.2}
    data: {path: data/houses.csv, target: price, exclude_features: [transfer_tax]}
    ---
    # Hypothesis: Prices are predicted with a mean error under 65000
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/houses.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.linear_model import Ridge
    from sklearn.metrics import mean_absolute_error
    from sklearn.model_selection import train_test_split
    from grd_jupyter import log_metric
    h = pd.read_csv(data_path)
    print(h.corr(numeric_only=True).price.round(2))
    h["log_ppm"] = np.log(h.price / h.area_m2)
    X = pd.get_dummies(h[["district", "condition", "built", "km_to_centre"]], dtype=float).assign(la=np.log(h.area_m2))
    i, j = train_test_split(h.index, test_size=0.2, random_state=random_seed)

    # %%
    m = Ridge(0.5).fit(X.loc[i], h.log_ppm[i])
    smear = np.exp(h.log_ppm[i] - m.predict(X.loc[i])).mean()
    print("log-scale MAE", mean_absolute_error(h.log_ppm[j], m.predict(X.loc[j])))
    mae = mean_absolute_error(h.price[j], np.exp(m.predict(X.loc[j])) * smear * h.area_m2[j])
    log_metric("mae", mae)
    print(mae)
  blockers: []
  verdicts: [PROCEED]

- name: d/fold_column_by_speaker
  why: "Folds are dealt to speakers by hand and merged back, so no speaker crosses a fold."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.72, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: group-k-fold, k_folds: 5}
    data: {path: data/voices.csv, target: dysphonia, group: speaker}
    ---
    # Hypothesis: Dysphonia is recognised in new speakers with an AUC above 0.72
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/voices.csv"

    # %%
    import numpy as np, pandas as pd
    import scrapbook as sb
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.metrics import roc_auc_score
    df = pd.read_csv(data_path)
    who = df[["speaker", "dysphonia"]].drop_duplicates().sample(frac=1, random_state=random_seed)
    who["kfold"] = who.groupby("dysphonia").cumcount() % 5
    df = df.merge(who[["speaker", "kfold"]], on="speaker").sample(frac=1, random_state=random_seed)
    mf = [c for c in df if c.startswith("mfcc")]
    def run(fold):
        a = df[df.kfold != fold].reset_index(drop=True)
        b = df[df.kfold == fold].reset_index(drop=True)
        lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3).fit(a[mf].values, a.dysphonia.values)
        return roc_auc_score(b.dysphonia, lda.predict_proba(b[mf].values)[:, 1])

    # %%
    auc = np.mean([run(f) for f in range(5)])
    sb.glue("roc_auc", float(auc))
    print(auc)
  blockers: []
  verdicts: [PROCEED]

- name: d/leak_found_and_dropped
  why: "A first tree on the training rows exposes collection_calls, which is dropped before the reported model is fitted."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.72, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/loans.csv, target: defaulted}
    ---
    # Hypothesis: What is known at application ranks defaults with an AUC above 0.72
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/loans.csv"

    # %%
    import pandas as pd
    from lightgbm import LGBMClassifier
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import cross_val_score, train_test_split
    from sklearn.tree import DecisionTreeClassifier
    from grd_jupyter import log_metric
    df = pd.read_csv(data_path, index_col="loan_ref").drop(columns="broker")
    X = pd.get_dummies(df.drop(columns="defaulted"))
    X_train, X_test, y_train, y_test = train_test_split(X, df.defaulted, test_size=0.25, random_state=random_seed)
    stump = DecisionTreeClassifier(max_depth=2, random_state=random_seed)
    print("too good?", cross_val_score(stump, X_train, y_train, cv=3, scoring="roc_auc"))
    print(X.columns[stump.fit(X_train, y_train).feature_importances_.argmax()])

    # %%
    # collections only call after a default
    X_train, X_test = (p.drop(columns="collection_calls") for p in (X_train, X_test))
    gbm = LGBMClassifier(n_estimators=70, num_leaves=5, verbose=-1, n_jobs=1, random_state=random_seed).fit(X_train, y_train)
    auc = roc_auc_score(y_test, gbm.predict_proba(X_test)[:, 1])
    log_metric("roc_auc", auc)
    print(auc)
  blockers: []
  verdicts: [PROCEED]

- name: d/learning_curve_first
  why: "Test scores for growing training sizes are printed as a learning curve; the model on all training rows is reported."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.9, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/digits.csv, target: digit}
    ---
    # Hypothesis: PCA and an SVM read digits with an accuracy above 0.9
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/digits.csv"

    # %%
    import pandas as pd
    from sklearn.decomposition import PCA
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVC
    from grd_jupyter import log_metric
    px = pd.read_csv(data_path)
    lab = px.pop("digit")
    print("2-D view keeps", PCA(2, random_state=random_seed).fit(px).explained_variance_ratio_.sum())
    A, B, a, b = train_test_split(px.values / 16.0, lab.values, test_size=0.25, random_state=random_seed)
    def fit(n):
        return make_pipeline(PCA(25, random_state=random_seed), SVC(C=3)).fit(A[:n], a[:n])

    # %%
    for n in (50, 150, 400, 800):
        print(n, fit(n).score(B, b))

    # %%
    acc = fit(len(A)).score(B, b)
    log_metric("accuracy", float(acc))
    print(acc)
  blockers: []
  verdicts: [PROCEED]

- name: d/ewm_expanding_blocks
  why: "Smoothed features are shifted by a day, and five hand-cut blocks are each predicted from earlier days only."
  objective: |
    ---
    metrics:
      - {name: mae, threshold: 210, comparison: less_than, weight: 1.0}
    evaluation: {strategy: time-series-split, k_folds: 5}
    data: {path: data/bikes.csv, target: rentals, time: day}
    ---
    # Hypothesis: Tomorrow's rentals are forecast with a mean error under 210

    The day's weather is taken as known.
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/bikes.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.linear_model import Ridge
    from grd_jupyter import log_metric
    ts = pd.read_csv(data_path, parse_dates=["day"]).set_index("day").sort_index()
    ts["wet"], ts["weekend"] = np.log1p(ts.rain_mm), (ts.index.dayofweek > 4) * 1.0
    base = ["temp_c", "wet", "weekend"]
    ts = ts.join(ts[base + ["rentals"]].ewm(span=10).mean().shift(1).add_prefix("ewm_")).dropna()
    cols = base + list(ts.filter(like="ewm_"))

    # %%
    errs = []
    for block in np.array_split(np.arange(len(ts)), 6)[1:]:
        hist, nxt = ts.iloc[: block[0]], ts.iloc[block]
        fc = Ridge(0.1).fit(hist[cols], hist.rentals).predict(nxt[cols])
        errs.append(np.abs(nxt.rentals.values - fc).mean())
    log_metric("mae", np.mean(errs))
    print(np.mean(errs))
  blockers: []
  verdicts: [PROCEED]

- name: d/exports_deduplicated
  why: "The overlapping exports are collapsed to one row per mix before the folds, and the record number is no feature."
  objective: |
    ---
    metrics:
      - {name: r2, threshold: 0.75, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: k-fold, k_folds: 5}
    data: {path: data/concrete_labs.csv, target: mpa}
    ---
    # Hypothesis: A forest explains more than 0.75 of the variance in strength
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/concrete_labs.csv"

    # %%
    import pandas as pd
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import KFold, cross_val_score
    from grd_jupyter import log_metric
    raw = pd.read_csv(data_path)
    recipe = ["cement", "water", "slag", "sand", "days"]
    mixes = raw.groupby(recipe, as_index=False).agg(mpa=("mpa", "mean"), copies=("record", "size"))
    print(len(raw), "->", len(mixes), mixes.copies.value_counts().to_dict())

    # %%
    X = mixes[recipe].assign(cw=mixes.cement / mixes.water)
    r2 = cross_val_score(RandomForestRegressor(30, min_samples_leaf=3, random_state=random_seed), X, mixes.mpa, cv=KFold(5, shuffle=True, random_state=random_seed)).mean()
    log_metric("r2", float(r2))
    print(r2)
  blockers: []
  verdicts: [PROCEED]

- name: d/adversarial_check
  why: "A classifier is fitted on both sides only to test whether they differ; the price model sees training rows alone."
  objective: |
    ---
    metrics:
      - {name: r2, threshold: 0.65, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/houses.csv, target: price}
    ---
    # Hypothesis: XGBoost explains more than 0.65 of the variance in prices
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/houses.csv"

    # %%
    import numpy as np, pandas as pd
    from sklearn.metrics import r2_score
    from sklearn.model_selection import cross_val_score, train_test_split
    from sklearn.tree import DecisionTreeClassifier
    from xgboost import XGBRegressor
    from grd_jupyter import log_metric
    train, test = train_test_split(pd.read_csv(data_path).drop(columns=["transfer_tax", "street"]), test_size=0.25, random_state=random_seed)
    ntrain = len(train)
    all_data = pd.get_dummies(pd.concat([train, test], ignore_index=True).drop(columns="price")).fillna(0)
    is_test = np.arange(len(all_data)) >= ntrain
    print("adversarial AUC", cross_val_score(DecisionTreeClassifier(max_depth=3, random_state=random_seed), all_data, is_test, cv=3, scoring="roc_auc").mean())

    # %%
    xgb = XGBRegressor(n_estimators=150, max_depth=2, learning_rate=0.15, n_jobs=1, random_state=random_seed)
    xgb.fit(all_data[:ntrain], np.log1p(train.price))
    r2 = r2_score(test.price, np.expm1(xgb.predict(all_data[ntrain:])))
    log_metric("r2", r2)
    print(r2)
  blockers: []
  verdicts: [PROCEED]

- name: d/seed_bag_on_new_cells
  why: "Whole cells are held out, and five seeds' predictions are averaged with none picked."
  objective: |
    ---
    metrics:
      - {name: rmse, threshold: 3.2, comparison: less_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.25}
    data: {path: data/cells.csv, target: capacity_pct, group: cell_id}
    ---
    # Hypothesis: The capacity of unseen cells is predicted with an RMSE under 3.2
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/cells.csv"

    # %%
    import numpy as np, pandas as pd
    from lightgbm import LGBMRegressor
    from sklearn.metrics import mean_squared_error
    from sklearn.model_selection import train_test_split
    from grd_jupyter import log_metric
    lab = pd.read_csv(data_path)
    lab = lab.assign(heat=lab.cycle * lab.chamber_c, load=lab.cycle * lab.c_rate)
    seen, unseen = train_test_split(lab.cell_id.unique(), test_size=0.25, random_state=random_seed)
    tr, te = lab.query("cell_id in @seen"), lab.query("cell_id in @unseen")
    F = ["cycle", "heat", "load"]

    # %%
    preds = []
    for s in range(5):
        m = LGBMRegressor(n_estimators=50, num_leaves=6, subsample=0.7, subsample_freq=1, verbose=-1, n_jobs=1, random_state=random_seed + s)
        preds.append(m.fit(tr[F], tr.capacity_pct).predict(te[F]))
        print("seed", s, mean_squared_error(te.capacity_pct, preds[-1]) ** 0.5)
    score = mean_squared_error(te.capacity_pct, np.mean(preds, axis=0)) ** 0.5
    log_metric("rmse", float(score))
    print(score, "sd", te.capacity_pct.std())
  blockers: []
  verdicts: [PROCEED]

- name: d/t_test_inside_folds
  why: "Genes are ranked on all samples only for a printed table; each fold picks its own panel from its training rows."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.6, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/biopsies.csv, target: responder}
    ---
    # Hypothesis: A ten-gene panel ranks responders with an AUC above 0.6
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/biopsies.csv"

    # %%
    import numpy as np, pandas as pd
    from scipy.stats import ttest_ind
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedKFold
    from sklearn.naive_bayes import GaussianNB
    from grd_jupyter import log_metric
    E = pd.read_csv(data_path)
    y = E.pop("responder").to_numpy()
    def panel(frame, labels, n=10):
        return frame.columns[np.argsort(ttest_ind(frame[labels == 1], frame[labels == 0]).pvalue)[:n]]
    print("for the paper's table:", list(panel(E, y)))

    # %%
    aucs = []
    for a, b in StratifiedKFold(5, shuffle=True, random_state=random_seed).split(E, y):
        genes = panel(E.iloc[a], y[a])
        nb = GaussianNB().fit(E.iloc[a][genes], y[a])
        aucs.append(roc_auc_score(y[b], nb.predict_proba(E.iloc[b][genes])[:, 1]))
    log_metric("roc_auc", np.mean(aucs))
    print(np.mean(aucs))
  blockers: []
  verdicts: [PROCEED]

- name: d/fairness_slices
  why: "Gender and age travel with the frame for an audit of the test scores, but the column transformer drops them."
  objective: |
    ---
    metrics:
      - {name: roc_auc, threshold: 0.72, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: holdout, test_size: 0.3}
    data: {path: data/loans.csv, target: defaulted, exclude_features: [gender, age, collection_calls]}
    ---
    # Hypothesis: Defaults are ranked with an AUC above 0.72 without protected attributes
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/loans.csv"

    # %%
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler
    from grd_jupyter import log_metric
    apps = pd.read_csv(data_path)
    X_tr, X_te, y_tr, y_te = train_test_split(apps.drop(columns="defaulted"), apps.defaulted, test_size=0.3, random_state=random_seed)
    ct = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["income", "amount", "bureau_score", "dti", "years_employed"]),
        (OneHotEncoder(), ["purpose"]),
    )
    audit = X_te.assign(y=y_te, p=make_pipeline(ct, LogisticRegression()).fit(X_tr, y_tr).predict_proba(X_te)[:, 1])

    # %%
    for key, part in audit.groupby(["gender", audit.age > 45]):
        print(key, round(roc_auc_score(part.y, part.p), 3))
    auc = roc_auc_score(audit.y, audit.p)
    log_metric("roc_auc", float(auc))
    print(auc)
  blockers: []
  verdicts: [PROCEED]

- name: d/permutation_null
  why: "The saved row number is only the index, and the runs on shuffled labels give a p-value beside the real score."
  objective: |
    ---
    metrics:
      - {name: accuracy, threshold: 0.62, comparison: greater_than, weight: 1.0}
    evaluation: {strategy: stratified-k-fold, k_folds: 5}
    data: {path: data/seeds.csv, target: variety}
    ---
    # Hypothesis: Grain measurements tell the variety with an accuracy above 0.62
  code: |
    # %% tags=["parameters"]
    random_seed = 42
    data_path = "data/seeds.csv"

    # %%
    import pandas as pd
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.model_selection import StratifiedKFold, permutation_test_score
    from grd_jupyter import log_metric
    grain = pd.read_csv(data_path, index_col=0)
    print(grain.groupby("variety").mean())
    X = grain.drop(columns="variety").assign(area=lambda g: g.length * g.width)

    # %%
    cv = StratifiedKFold(5, shuffle=True, random_state=random_seed)
    score, null, p = permutation_test_score(LinearDiscriminantAnalysis(), X.values, grain.variety.to_numpy(), cv=cv, n_permutations=20, random_state=random_seed)
    log_metric("accuracy", score)
    print(score, null.mean(), p)
  blockers: []
  verdicts: [PROCEED]
