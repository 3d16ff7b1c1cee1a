#!/usr/bin/env bash
# CMU ARCTIC: about an hour of US English from each speaker.
set -euo pipefail
# shellcheck source=../../../utils/tts_options.sh
. "$(dirname "$0")/../../../utils/tts_options.sh"

corpus=arctic
spk=slt # the speaker: slt, bdl, clb, rms, ...
fs=16000
parse_recipe_options "$@"
[[ ${spk} =~ ^[a-z]+$ ]] || fail "--spk takes the name of one speaker, such as slt."
part=${spk}
variant=${spk}

# shellcheck source=../../../utils/tts.sh
. "${utils}/tts.sh"
