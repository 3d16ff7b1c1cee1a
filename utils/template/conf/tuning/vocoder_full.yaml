# The source-filter vocoder at full size, with critics for most of its training. For a GPU.
width: 512
layers: 8
filter-ms: 4
adversarial-share: 0.9
cepstrum-ms: 6
critic-width: 256
critic-layers: 4
pitch-width: 256
adversarial-weight: 0.2

opt: adamw
lr: 5e-4
adam-beta2: 0.9
eps: 1e-8
weight-decay: 0.01
lr-schedule: linear
warmup-updates: 1000
max-updates: 400000
batch-size: 32
piece-frames: 64
patience: 0
eval-interval-iters: 10000
save-interval-iters: 10000
keep-snapshots: 2
n-average: 0
