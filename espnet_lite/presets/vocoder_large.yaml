# The default vocoder at four times its size, from nothing.
base: vocoder
init-from: none
width: 320
layers: 5
discriminator-width: 128

lr: 1.5e-3
warmup-updates: 200
batch-size: 16
hour-updates: 25000
eval-interval-iters: 5000
save-interval-iters: 5000
