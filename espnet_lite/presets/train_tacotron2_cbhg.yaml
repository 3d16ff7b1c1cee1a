# A small Tacotron2 with CBHG, sized for two CPU cores. Griffin-Lim makes sound of its linear spectrogram.
base: train_tacotron2
vocoder-config: griffin_lim

use-postfilter: false
use-cbhg: true
use-second-target: true
cbhg-conv-bank-layers: 3
cbhg-conv-bank-chans: 32
cbhg-conv-proj-chans: 96
cbhg-highway-layers: 2
cbhg-highway-units: 96
cbhg-gru-units: 128

cpu-share: 1.0
