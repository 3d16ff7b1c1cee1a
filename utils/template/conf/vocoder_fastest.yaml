# The default vocoder, trained briefly and with coarser filters.
width: 128
layers: 3
filter-ms: 8
adversarial-share: 0.4
adversarial-weight: 0.2

opt: adamw
lr: 3e-3
adam-beta2: 0.9
eps: 1e-8
weight-decay: 0.01
lr-schedule: linear
warmup-updates: 50
max-updates: 900
batch-size: 8
piece-frames: 48
patience: 0
eval-interval-iters: 1000
save-interval-iters: 500
keep-snapshots: 2
n-average: 0
cpu-share: 0.5 # the acoustic model trains at the same time
