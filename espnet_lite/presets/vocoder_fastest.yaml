# The pretrained vocoder, adapted briefly.
base: vocoder
adversarial-share: 0.5

lr: 2e-3
warmup-updates: 10
hour-updates: 110
scratch-factor: 7
