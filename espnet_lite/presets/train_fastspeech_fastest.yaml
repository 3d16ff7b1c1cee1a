# The shortest way to a clear voice: the pretrained English one, adapted briefly.
base: train_fastspeech
vocoder-config: vocoder_fastest.yaml

adversarial-share: 0
warmup-updates: 10
hour-updates: 120
scratch-factor: 4
