# The source-filter vocoder at full size, with discriminators for most of its training. For a GPU.
base: vocoder
init-from: none
width: 512
layers: 8
adversarial-share: 0.9
discriminator-width: 256
discriminator-layers: 4
pitch-width: 256

lr: 5e-4
warmup-updates: 1000
max-updates: 400000
gpu-merge: 1
batch-size: 32
segment-frames: 64
eval-interval-iters: 10000
save-interval-iters: 10000

cpu-share: 1.0
