# The shortest way to a clear voice: the pretrained English one, adapted briefly.
base: train_fastspeech
vocoder-config: vocoder_fastest.yaml

adversarial-share: 0
transformer-enc-dropout-rate: 0.0 # it sees no sentence more than a few times
duration-predictor-dropout-rate: 0.0
prosody-flow-dropout-rate: 0.0
envelope-loss-weight: 2.0

scratch-lr-factor: 3
warmup-updates: 20
hour-updates: 120
scratch-factor: 6
