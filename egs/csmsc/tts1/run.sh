#!/usr/bin/env bash
# CSMSC: 12 hours of Mandarin. You must apply for it, and then pass --db-root.
set -euo pipefail
# shellcheck source=../../../utils/tts_options.sh
. "$(dirname "$0")/../../../utils/tts_options.sh"

corpus=csmsc
lang=zh
n_dev=100
n_eval=100
parse_recipe_options "$@"

# shellcheck source=../../../utils/tts.sh
. "${utils}/tts.sh"
