"""Save the Wine data (Aeberhard and Forina, UCI Machine Learning Repository, CC BY 4.0), which scikit-learn ships."""

from sklearn.datasets import load_wine

from grd_jupyter import parameters

load_wine(as_frame=True).frame.to_csv(f"{parameters(output_dir='.')['output_dir']}/wine.csv", index=False)
