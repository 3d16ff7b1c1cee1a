base: train_fastspeech # a preset; add what is to differ
adversarial-share: 0 # on SSB0139, the mel discriminator raises the sound distance and lowers Distill-MOS
