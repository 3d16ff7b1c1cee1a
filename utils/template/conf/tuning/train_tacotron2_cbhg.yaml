# Tacotron2 at full size, for a GPU, with ESPnet1's published values: CBHG.
model-module: tacotron2
vocoder-config: griffin_lim

adim: 128
use-residual: false
bce-pos-weight: 1.0
atype: forward_ta
cumulate-att-w: false
use-cbhg: true
use-second-target: true

batch-size: 32
batch-sort-key: shuffle
maxlen-in: 150
maxlen-out: 400
weight-decay: 0.0
epochs: 200
patience: 20
keep-snapshots: 5
