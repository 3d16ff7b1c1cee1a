# The source-filter vocoder, sized for a few minutes on one CPU core. See espnet_lite train-vocoder --help.
width: 128
layers: 3

opt: adamw
lr: 3e-3
adam-beta2: 0.98
eps: 1e-8
weight-decay: 0.01
lr-schedule: linear
warmup-updates: 50
max-updates: 4500
batch-size: 8
piece-frames: 48
patience: 0
eval-interval-iters: 1500
save-interval-iters: 500
keep-snapshots: 2
n-average: 0
cpu-share: 0.5 # the acoustic model trains at the same time
