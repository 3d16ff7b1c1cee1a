# Adapts the vocoder of --init-from, which gives its sizes.
adversarial-share: 0.5
adversarial-weight: 0.2

opt: adamw
lr: 1.5e-3
adam-beta2: 0.9
eps: 1e-8
weight-decay: 0.01
lr-schedule: linear
warmup-updates: 50
max-updates: 1200
batch-size: 8
piece-frames: 48
patience: 0
eval-interval-iters: 1200
save-interval-iters: 500
keep-snapshots: 2
n-average: 0
cpu-share: 0.5 # the acoustic model trains at the same time
