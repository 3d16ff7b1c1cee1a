# A small FastSpeech 2 of convolutions, sized for a few minutes on two CPU cores.
base: base/quick
model-module: fastspeech
init-from: auto # the pretrained voice, for these sizes
vocoder-config: vocoder.yaml

adim: 192
ddim: 192
elayers: 3
eunits: 320
dlayers: 4
dunits: 320
positionwise-conv-kernel-size: 3
encoder-normalize-before: true
decoder-normalize-before: true
use-encoder-attention: false
use-decoder-attention: false
use-decoder-input-layer: false
use-token-progress: true
use-token-traits: true
transformer-enc-dropout-rate: 0.2
transformer-dec-dropout-rate: 0.0
duration-predictor-chans: 64
duration-predictor-kernel-size: 5
duration-predictor-dropout-rate: 0.1
prosody-embedding: linear
prosody-flow-chans: 64
duration-loss-weight: 0.2
envelope-loss-weight: 1.0
adversarial-share: 0.5
adversarial-weight: 0.05 # more lowers the sound distance, and DNSMOS too
prosody-loss-weight: 0.1
postnet-layers: 0
use-postfilter: true

opt: muon
lr: 2e-3
anchor-epochs: 5
warmup-updates: 30
hour-updates: 2000
scratch-factor: 1.3
gpu-merge: 4
eval-interval-iters: 600
save-interval-iters: 300
