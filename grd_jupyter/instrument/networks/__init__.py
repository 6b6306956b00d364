"""Neural networks, which learn a batch at a time, told in the same events as a model with one `fit`.

The adapters import these modules only once PyTorch or Keras is in use, because they need NumPy.
"""
