# shellcheck shell=bash
# How jobs are run. Each is called as: ${cmd} [JOB=1:N] LOG COMMAND...

export train_cmd="espnet_lite jobs"  # features
export cuda_cmd="espnet_lite jobs"   # training
export decode_cmd="espnet_lite jobs" # decoding
