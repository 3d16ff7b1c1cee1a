# The pretrained vocoder, adapted briefly.
base: vocoder
adversarial-share: 0

lr: 1e-3
warmup-updates: 10
hour-updates: 120
scratch-factor: 4
