#!/usr/bin/env bash
# The Asterisk telephone prompts: 24 minutes of US English, an 11 MB download.
set -euo pipefail
# shellcheck source=../../../utils/tts_options.sh
. "$(dirname "$0")/../../../utils/tts_options.sh"

corpus=asterisk
part=en
fs=16000
n_dev=6
n_eval=10
parse_recipe_options "$@"

# shellcheck source=../../../utils/tts.sh
. "${utils}/tts.sh"
