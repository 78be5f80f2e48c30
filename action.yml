name: bccheck
description: Fails a change that breaks a PyTorch-style operator schema, and says who breaks and why.
inputs:
  base:
    description: The revision to compare against. By default it comes from the event.
    default: ""
  released:
    description: What users have, such as `@latest` or a tag. Only that is guarded. By default the config's.
    default: ""
  profile:
    description: standard, torch or strict. By default the config's.
    default: ""
  args:
    description: Further arguments for `bccheck check`, separated by spaces.
    default: ""
  python:
    description: The Python, 3.10 or later, to install bccheck with.
    default: python3
runs:
  using: composite
  steps:
    - name: Install bccheck
      shell: bash
      env:
        BCCHECK_PYTHON: ${{ inputs.python }}
      run: |
        "$BCCHECK_PYTHON" -m venv "$RUNNER_TEMP/bccheck"
        PATH="$RUNNER_TEMP/bccheck/bin:$RUNNER_TEMP/bccheck/Scripts:$PATH"
        python -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Check operator schemas
      shell: bash
      # Inputs go through the environment, so that none is ever read as shell code.
      env:
        BCCHECK_BASE: ${{ inputs.base }}
        BCCHECK_RELEASED: ${{ inputs.released }}
        BCCHECK_PROFILE: ${{ inputs.profile }}
        BCCHECK_ARGS: ${{ inputs.args }}
      run: |
        PATH="$RUNNER_TEMP/bccheck/bin:$RUNNER_TEMP/bccheck/Scripts:$PATH"
        read -r -d '' -a extra <<< "$BCCHECK_ARGS" || true
        bccheck check --format github \
          ${BCCHECK_BASE:+--base "$BCCHECK_BASE"} \
          ${BCCHECK_RELEASED:+--released "$BCCHECK_RELEASED"} \
          ${BCCHECK_PROFILE:+--profile "$BCCHECK_PROFILE"} \
          "${extra[@]}"
