# The default's design at four times its size, from nothing. For hours of speech, and a GPU or hours of training.
base: train_fastspeech
init-from: none
vocoder-config: vocoder_large.yaml

adim: 320
ddim: 320
elayers: 4
eunits: 640
dlayers: 6
dunits: 640
prosody-flow-chans: 128
discriminator-width: 192

lr: 1.5e-3
warmup-updates: 200
batch-frames-out: 6000
hour-updates: 15000
eval-interval-iters: 3000
save-interval-iters: 3000
