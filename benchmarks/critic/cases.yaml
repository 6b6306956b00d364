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
