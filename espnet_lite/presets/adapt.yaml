# Adapts the voice of --init-from to a few minutes of a new speaker. The voice gives the model and its sizes.
base: base/quick
vocoder-config: vocoder_adapt.yaml

opt: muon
lr: 2e-3
anchor-epochs: 5
warmup-updates: 30
hour-updates: 2400
gpu-merge: 4
eval-interval-iters: 250
save-interval-iters: 200
