# The default vocoder, trained for three times as long.
base: vocoder

hour-updates: 6000
eval-interval-iters: 1000
save-interval-iters: 500
