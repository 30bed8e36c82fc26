name: Upload to gfxboard
description: Runs a test command, or takes its reports, and stores the run on a gfxboard server.
inputs:
  url:
    description: The server's address.
    required: true
  project:
    description: The project's name.
    required: true
  suite:
    description: The suite's name.
    required: true
  run:
    description: Bash commands that run the tests. The step fails unless they succeed and the run passes.
  reports:
    description: Report files, folders or globs, one on each line.
  options:
    description: More options of `gfxboard-agent upload`, one on each line, such as `--shard=2/4`.
  token:
    description: An upload token. Without one, the job needs the permission `id-token`.
runs:
  using: composite
  steps:
    # Inputs travel in the environment, so that none is ever part of a script's text.
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/upload.sh"
      env:
        GFXBOARD_URL: ${{ inputs.url }}
        GFXBOARD_TOKEN: ${{ inputs.token }}
        INPUT_PROJECT: ${{ inputs.project }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_OPTIONS: ${{ inputs.options }}
