#!/usr/bin/env bash
# LJSpeech: 24 hours of US English, a 2.6 GB download.
set -euo pipefail
# shellcheck source=../../../utils/tts_options.sh
. "$(dirname "$0")/../../../utils/tts_options.sh"

corpus=ljspeech
n_dev=250
n_eval=250
parse_recipe_options "$@"

# shellcheck source=../../../utils/tts.sh
. "${utils}/tts.sh"
