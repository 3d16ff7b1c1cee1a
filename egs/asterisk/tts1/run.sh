#!/usr/bin/env bash
# The Asterisk telephone prompts: about 24 minutes, an 11 MB download. --lang takes en, es, fr or it.
set -euo pipefail
# shellcheck source=../../../utils/tts_options.sh
. "$(dirname "$0")/../../../utils/tts_options.sh"

corpus=asterisk
fs=16000
n_dev=6
n_eval=10
parse_recipe_options "$@"
parts=${lang}
[ "${lang}" = en ] || variant=${lang}

# shellcheck source=../../../utils/tts.sh
. "${utils}/tts.sh"
