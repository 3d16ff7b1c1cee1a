# Adapts the voice of --init-from to a few minutes of a new speaker. The voice gives the model and its sizes.
vocoder-config: vocoder_adapt.yaml

opt: adamw
lr: 2e-3
adam-beta2: 0.98
eps: 1e-8
weight-decay: 0.1
lr-schedule: linear
warmup-updates: 30
max-updates: 800
batch-frames-out: 1200
batch-sort-key: output
batch-jitter: 0.07
patience: 0
eval-interval-iters: 400
save-interval-iters: 200
keep-snapshots: 2
cpu-share: 0.5 # the vocoder trains at the same time
