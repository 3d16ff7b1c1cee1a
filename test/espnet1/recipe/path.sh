# shellcheck shell=bash
# All that an ESPnet1 recipe needs: espnet_lite's environment, and utils, a link to espnet_lite's.
export PATH="${ESPNET_LITE_VENV}/bin:${PWD}/utils:${PATH}" LC_ALL=C PYTHONUTF8=1
export ESPNET_LITE_ALLOW_PIPES=1 # wav.scp holds commands
