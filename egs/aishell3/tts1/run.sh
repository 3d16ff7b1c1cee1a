#!/usr/bin/env bash
# AISHELL-3: 85 hours of Mandarin from 218 speakers.
set -euo pipefail
# shellcheck source=../../../utils/tts_options.sh
. "$(dirname "$0")/../../../utils/tts_options.sh"

corpus=aishell3
spk= # one speaker or several, such as SSB0139; empty is all
lang=zh
parse_recipe_options "$@"
parts=${spk}
variant=${spk}

# shellcheck source=../../../utils/tts.sh
. "${utils}/tts.sh"
