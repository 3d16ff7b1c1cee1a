# A small Tacotron2, sized for two CPU cores. The aligner teaches its attention.
base: base/quick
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
use-postfilter: true
dropout-rate: 0.5
conv-dropout-rate: 0.1
bce-pos-weight: 10
use-aligner-attn-loss: true
aligner-attn-loss-lambda: 0.5

weight-decay: 0.05
max-updates: 3000
batch-frames-out: 3200
eval-interval-iters: 1000
save-interval-iters: 500
