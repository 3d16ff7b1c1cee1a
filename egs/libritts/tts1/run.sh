#!/usr/bin/env bash
# LibriTTS: English audiobooks from many speakers.
set -euo pipefail
# shellcheck source=../../../utils/tts_options.sh
. "$(dirname "$0")/../../../utils/tts_options.sh"

corpus=libritts
subsets=train-clean-100 # one or several, such as "train-clean-100 train-clean-360"
fs=24000
n_dev=250
n_eval=250
parse_recipe_options "$@"
[[ ${subsets} =~ ^[a-z][a-z0-9\ -]*$ ]] || fail "--subsets takes names such as train-clean-100, with spaces between."
parts=${subsets}
variant=${subsets}

# shellcheck source=../../../utils/tts.sh
. "${utils}/tts.sh"
