name: grd critic
description: Run notebooks, and fail on a leak or on a score that could not be checked.
inputs:
  paths:
    description: The files and folders to audit, one on each line.
    default: notebooks
  sarif-file:
    description: Write the findings to this SARIF file, and not as annotations.
    default: ""
runs:
  using: composite
  steps:
    - name: Install grd_jupyter beside the notebooks' own packages
      shell: bash
      run: python -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Audit
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        paths=()
        while IFS= read -r path; do
          if [ -n "$path" ]; then paths+=("$path"); fi
        done <<< "$PATHS"
        if [ -n "$SARIF_FILE" ]; then
          python -m grd_jupyter critic --each --format sarif "${paths[@]}" > "$SARIF_FILE"
        else
          python -m grd_jupyter critic --each --format github "${paths[@]}"
        fi
