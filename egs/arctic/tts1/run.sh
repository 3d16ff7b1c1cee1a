#!/usr/bin/env bash
# CMU ARCTIC: about an hour of US English from each speaker.
set -euo pipefail
# shellcheck source=../../../utils/tts_options.sh
. "$(dirname "$0")/../../../utils/tts_options.sh"

corpus=arctic
spk=slt # one speaker or several, such as "slt bdl"
fs=16000
parse_recipe_options "$@"
[ -n "${spk// /}" ] || fail "--spk needs a speaker, such as slt."
parts=${spk}
variant=${spk}

# shellcheck source=../../../utils/tts.sh
. "${utils}/tts.sh"
