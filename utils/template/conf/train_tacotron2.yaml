# A small Tacotron2, sized for two CPU cores. The aligner teaches its attention.
model-module: tacotron2
vocoder-config: vocoder.yaml

embed-dim: 128
use-token-traits: true
econv-layers: 3
econv-chans: 128
eunits: 128
adim: 48
aconv-chans: 16
aconv-filts: 5
dlayers: 1
dunits: 256
prenet-units: 64
zoneout-rate: 0.0
reduction-factor: 3
postnet-layers: 3
postnet-chans: 96
dropout-rate: 0.5
conv-dropout-rate: 0.1
bce-pos-weight: 10
use-aligner-attn-loss: true
aligner-attn-loss-lambda: 0.5

opt: adamw
lr: 3e-3
adam-beta2: 0.98
eps: 1e-8
weight-decay: 0.05
lr-schedule: linear
warmup-updates: 100
max-updates: 3000
batch-frames-out: 3200
batch-sort-key: output
batch-jitter: 0.07
patience: 0
eval-interval-iters: 1000
save-interval-iters: 500
keep-snapshots: 2
cpu-share: 0.5 # the vocoder trains at the same time
