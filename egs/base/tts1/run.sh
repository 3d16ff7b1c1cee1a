#!/usr/bin/env bash
# The pretrained voice that ships in the package. docs/pretrained.md says what --db-root holds.
# shellcheck disable=SC2034,SC2154
set -euo pipefail
# shellcheck source=../../../utils/tts_options.sh
. "$(dirname "$0")/../../../utils/tts_options.sh"

train_config=conf/train.yaml
decode_config=decode
parse_recipe_options "$@"

if runs 0; then espnet_lite stage prepare; fi
if runs 1; then
    espnet_lite stage features
    # The vocoder learns from recorded speech alone, in any language.
    espnet_lite features data/mandarin_ dump/mandarin --fmin "${fmin}" --fmax "${fmax}"
    mkdir -p dump/recorded
    cp "${raw}/train/features.json" dump/recorded
    for stream in feats pitch audio; do
        grep -hvE '^(john|cori)' "${raw}/train/${stream}.scp" "dump/mandarin/train/${stream}.1.scp" > "dump/recorded/${stream}.scp"
    done
fi
if runs 2; then espnet_lite stage manifests; fi
if runs 3; then
    espnet_lite train-vocoder dump/recorded "${raw}/dev" exp/vocoder --config conf/vocoder.yaml &
    espnet_lite stage train
    wait $!
fi
if runs 7; then
    espnet_lite pack "${exp}/results/${model}" exp/voice --vocoder exp/vocoder
    python local/ship.py exp/voice ../../../espnet_lite/pretrained
fi
