#!/usr/bin/env bash
# The composite action's one step. action.yml describes its inputs.
set -euo pipefail

PATH=$PATH:$RUNNER_TEMP/gfxboard/bin
if ! command -v gfxboard-agent >/dev/null; then
  command -v cargo >/dev/null || { echo "error: put gfxboard-agent or cargo on the runner's PATH" >&2; exit 2; }
  cargo install --locked --path "$GITHUB_ACTION_PATH/.." --no-default-features --features agent --root "$RUNNER_TEMP/gfxboard"
fi

arguments=("--project=$INPUT_PROJECT" "--suite=$INPUT_SUITE")
while read -r line; do
  line=${line%$'\r'}
  [[ -z $line ]] || arguments+=("$line")
done <<<"${INPUT_OPTIONS:-}"$'\n'"${INPUT_REPORTS:-}"
[[ -z ${INPUT_RUN:-} ]] || arguments+=(-- bash -eo pipefail -c "$INPUT_RUN")
exec gfxboard-agent upload "${arguments[@]}"
