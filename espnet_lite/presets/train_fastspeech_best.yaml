# The default networks, trained for three times as long.
base: train_fastspeech
vocoder-config: vocoder_best.yaml

hour-updates: 6000
eval-interval-iters: 1000
save-interval-iters: 500
