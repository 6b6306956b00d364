"""Running code in a fresh process: notebooks through papermill, scripts as Python would."""
