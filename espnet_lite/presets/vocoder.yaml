# The source-filter vocoder, sized for a few minutes on one CPU core. See espnet_lite train-vocoder --help.
init-from: auto # the pretrained vocoder, for these sizes
width: 192
layers: 3
filters-per-frame: 4
cepstrum-ms: 6
envelope-ms: 2.5
ringing-ms: 11.5
taper: true
phase-bands: 32
mixed-excitation: true
adversarial-share: 0.8
adversarial-weight: 0.2
waveform-weight: 1.5

opt: muon
lr: 1.5e-3
adam-beta2: 0.9
eps: 1e-8
weight-decay: 0.01
lr-schedule: linear
warmup-updates: 50
hour-updates: 2000
scratch-factor: 1.3
gpu-merge: 4
batch-size: 8
segment-frames: 48
patience: 0
eval-interval-iters: 600
save-interval-iters: 300
keep-snapshots: 2
n-average: 0
cpu-share: 0.5 # the acoustic model trains at the same time
