# See tts_decode.py --help. A packed voice keeps these settings.
fastspeech-alpha: 1.0 # above 1 is slower
batch-size: 16
