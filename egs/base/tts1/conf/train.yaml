base: train_fastspeech
init-from: none
vocoder-config: griffin_lim # run.sh trains the vocoder, on other speech

transformer-enc-dropout-rate: 0.1
adversarial-share: 0.25
adversarial-weight: 0.1
keep-all-data-on-mem: true
batch-frames-out: 2000
warmup-updates: 200
max-updates: 27000
eval-interval-iters: 1000
save-interval-iters: 1000
