name: unplug
description: Crash-test a scenario or run a campaign, and keep the report and the cases

inputs:
  run:
    description: >-
      The words after `unplug`, as a shell takes them, such as `run tests/save.toml`,
      `fuzz my-store/scenario.toml --time 10m` or `exec --dir data -- make check`
    required: true
  out:
    description: The directory of the report and the cases. It must match any --out in `run`
    default: unplug-out
  artifact:
    description: The name under which that directory is kept. Each job of a matrix needs its own
    default: unplug-out

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: echo "digest=$("$GITHUB_ACTION_PATH/scripts/action.sh" digest)" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/unplug
        key: unplug-${{ steps.source.outputs.digest }}
    - if: ${{ steps.cache.outputs.cache-hit != 'true' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" build "$RUNNER_TEMP/unplug"'
    # Saved now, since a job that finds something fails, and would save nothing at its end.
    - if: ${{ steps.cache.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/unplug
        key: unplug-${{ steps.source.outputs.digest }}
    - shell: bash
      env:
        UNPLUG_WORDS: ${{ inputs.run }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" run "$RUNNER_TEMP/unplug"'
    - if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        if-no-files-found: ignore
        overwrite: true
