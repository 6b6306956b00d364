- id: grd-critic
  name: grd critic
  description: Run the changed notebooks, and fail on a leak or on a score that could not be checked.
  entry: grd critic --each --discard
  language: system  # a notebook needs the project's own packages, so grd_jupyter is installed beside them
  files: \.ipynb$
  require_serial: true
