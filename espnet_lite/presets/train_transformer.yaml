# A small Transformer TTS, sized for two CPU cores. The aligner teaches its attention.
base: base/quick
model-module: transformer
vocoder-config: vocoder.yaml

d-encoder: 128
d-decoder: 128
n-heads: 4
d-ffn: 256
encoder-conv-layers: 3
encoder-layers: 1
decoder-layers: 3
use-token-traits: true
dropout: 0.05
d-prenet: 64
scale-prenet: false
d-postnet: 64
postnet-layers: 2
postnet-kernel-size: 3
use-postfilter: true
max-reduction-factor: 4
reduction-factor-schedule: [[0, 4], [300, 3], [1200, 2]]
drop-n-heads-schedule: [[0, 0], [400, 1], [1000, 0]]
stop-loss-scale: 20
stop-loss-lambda: 0.1
use-aligner-attn-loss: true
aligner-attn-loss-lambda: 0.1
num-layers-applied-guided-attn: 3
num-heads-applied-guided-attn: 2
use-place-feedback: true

weight-decay: 0.05
warmup-updates: 200
max-updates: 3600
batch-frames-out: 2000
eval-interval-iters: 1800
save-interval-iters: 600
num-save-attention: 1
