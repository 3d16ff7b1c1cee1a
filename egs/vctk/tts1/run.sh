#!/usr/bin/env bash
# VCTK: English from 110 speakers.
set -euo pipefail
# shellcheck source=../../../utils/tts_options.sh
. "$(dirname "$0")/../../../utils/tts_options.sh"

corpus=vctk
spk= # one speaker or several, such as "p225 p226"; empty is all
n_dev=220
n_eval=220
parse_recipe_options "$@"
parts=${spk}
variant=${spk}

# shellcheck source=../../../utils/tts.sh
. "${utils}/tts.sh"
