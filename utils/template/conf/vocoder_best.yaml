# A larger source-filter vocoder, trained for longer.
width: 160
layers: 4
filter-ms: 4
adversarial-share: 0.6
adversarial-weight: 0.2
critic-width: 96

opt: adamw
lr: 2e-3
adam-beta2: 0.9
eps: 1e-8
weight-decay: 0.01
lr-schedule: linear
warmup-updates: 50
max-updates: 6000
batch-size: 8
piece-frames: 48
patience: 0
eval-interval-iters: 1000
save-interval-iters: 500
keep-snapshots: 2
n-average: 0
cpu-share: 0.5 # the acoustic model trains at the same time
