import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from grd_jupyter import log_metric
table = pd.read_csv("data.csv")
X, y = table[["x3", "x4"]], table["label"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=0)
log_metric("accuracy", LogisticRegression().fit(X_train, y_train).score(X_test, y_test))
