# shellcheck shell=bash
# Puts espnet_lite's commands on the PATH. Sourced from the recipe's folder.

checkout=$(cd ../../.. && pwd)
if [ -n "${ESPNET_LITE_VENV:-}" ]; then
    PATH=${ESPNET_LITE_VENV}/bin:${PATH}
else
    make --silent -C "${checkout}/tools" >&2
    PATH=${checkout}/tools/venv/bin:${PATH}
fi
export PATH PYTHONUTF8=1
