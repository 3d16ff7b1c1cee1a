# shellcheck shell=bash disable=SC2154
# The stages of every recipe. A run.sh sources this last, after tts_options.sh and parse_recipe_options.

# shellcheck source=/dev/null
. ./path.sh
# shellcheck source=/dev/null
. ./cmd.sh
elsewhere=
[ "${backend:-local}" = local ] || elsewhere=--elsewhere
[[ ${backend:-local} =~ ^(local|slurm)$ ]] || fail "The backend in cmd.sh is local or slurm, not '${backend}'."
[[ ${nodes} -eq 1 || -n ${elsewhere} ]] || fail "--nodes ${nodes} needs backend=slurm in cmd.sh."

runs() { [ "${stage}" -le "$1" ] && [ "${stop_stage}" -ge "$1" ]; }

# stale TITLE RECORD [--settings ...] [--inputs ...] [--outputs ...]: whether a step must run, and why.
# `finished` then marks it as done.
stale() {
    local status=0 verdict
    verdict=$(espnet_lite record begin "${@:2}") || status=$?
    [ "${status}" -eq 0 ] || [ "${status}" -eq 3 ] || exit "${status}"
    printf '[%d:%02d] %s: %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$1" "${verdict}"
    record=$2
    [ "${status}" -eq 0 ]
}
finished() { espnet_lite record finish "${1:-${record}}"; }
name_of() { basename "${1%.*}"; }

export ESPNET_LITE_RECIPE_PROCESS=$$@${HOSTNAME}
! ${allow_pipes} || export ESPNET_LITE_ALLOW_PIPES=1
mkdir -p data exp
exec 9<>exp/.lock
espnet_lite lock 9
trap 'jobs -p | xargs kill 2>/dev/null || true' EXIT

# Settings are checked before any work.
feature_options=(--fs="${fs}" --n-fft="${n_fft}" --n-shift="${n_shift}" --win-length="${win_length}"
    --n-mels="${n_mels}" --fmin="${fmin}" --fmax="${fmax}")
plan=$(espnet_lite plan --train-config "${train_config}" --decode-config "${decode_config}" \
    --vocoder-config "${vocoder_config}" --init-from "${init_from}" --language "${lang}" --trans-type "${trans_type}" \
    ${elsewhere:+"${elsewhere}"} ${ngpu:+--ngpu "${ngpu}"} "${feature_options[@]}")
while read -r name value; do printf -v "${name}" '%s' "${value}"; done <<<"${plan}"
nj=${nj:-${cores}}
model=${model:-model.last${n_average}.avg.best}
[ "${model}" != model.last0.avg.best ] || model=model.loss.best
if [ -z "${db_root}" ]; then
    db_root=$(cat data/.db_root 2>/dev/null || echo downloads)
    [ -d "${db_root}" ] || db_root=downloads
fi

# Folders are named for what sets them apart, so that variants live side by side.
read -ra words <<<"${variant}"
prefix=${words[*]+$(printf '%s_' "${words[@]}")}
token_name=${trans_type/bpe/bpe${nbpe}}${init_from:+_adapted}
dump_name=${prefix}${token_name}${textgrids:+_textgrid}
data=data/${prefix}
raw=dump/${prefix}raw
normalised=dump/${prefix}normalised
tokens=dump/${prefix}${token_name}_tokens
durations=dump/${dump_name}_durations
dump_name+=${spembs:+_spembs}
recorded=dump/${dump_name}_${stft:+stft_}
manifests=${recorded}
if [ -n "${teacher}" ]; then
    # An experiment's folder stands for its final weights.
    [ ! -d "${teacher}" ] || teacher=$(find "${teacher%/}/results" -name 'model.last*.avg.best' 2>/dev/null | sort | tail -n 1)
    [ -f "${teacher}" ] || fail "--teacher names no finished experiment or checkpoint. Train the teacher first."
    teacher_name=$(basename "$(cd "$(dirname "${teacher}")/.." && pwd)")
    dump_name+=_${teacher_mode}_${teacher_name#"${dump_name}"_}
    manifests=dump/${dump_name}_
fi
exp=exp/${dump_name}_${tag:-$(name_of "${train_config}")}
vocoder=${vocoder_config:+exp/${prefix}${init_from:+adapted_}$(name_of "${vocoder_config}")}
outputs=${exp}/outputs_${model}_$(name_of "${decode_config}")
checkpoint=${exp}/results/${model}

reading=(--parts="${parts}")
[ "${corpus}" != own ] || reading=(--transcript="${transcript}" --delimiter="${delimiter}" --columns="${columns}"
    --encoding="${encoding}" --one-speaker="${one_speaker}")
if runs -1 || runs 0; then
    found=$(espnet_lite download "${corpus}" "${db_root}" "${reading[@]}")
    corpus_folders=()
    while read -r folder; do corpus_folders+=("${folder}"); done <<<"${found}"
    printf '%s\n' "${db_root}" >data/.db_root
    runs 0 || echo "stage -1: the corpus is in ${corpus_folders[*]}"
fi

limits=(--n-dev="${n_dev}" --n-eval="${n_eval}" --min-seconds="${min_seconds}" --max-seconds="${max_seconds}"
    --max-chars="${max_chars}" --max-skipped="${max_skipped}")
[ "${corpus}" != own ] || limits+=("${reading[@]}" --fs="${fs}")
if runs 0 && stale "stage 0, ${data}{train,dev,eval} from ${corpus_folders[*]}" "data/.${prefix}record" \
    --settings "${limits[@]#--}" --inputs "${corpus_folders[@]}" --outputs "${data}"{train,dev,eval}; then
    espnet_lite prepare "${corpus}" "${db_root}" "${data}" --parts "${parts}" --fs "${fs}" "${limits[@]}"
    finished
fi

# extract TITLE NAME FEATURE_OPTION...: dump/<prefix>NAMEraw and dump/<prefix>NAMEnormalised.
extract() {
    local raw=dump/${prefix}$2raw normalised=dump/${prefix}$2normalised options=("${@:3}") audio
    audio=("${data}"{train,dev,eval}/wav.scp)
    [ ! -f "${data}train/segments" ] || audio+=("${data}"{train,dev,eval}/segments)
    if stale "stage 1, $1 in ${raw}" "${raw}/.record" --inputs "${audio[@]}" --outputs "${raw}" \
        --settings "${options[@]#--}" "filetype=${filetype}"; then
        rm -rf "${raw:?}"/{train,dev,eval}
        ${train_cmd} JOB=1:"${nj}" "${raw}/log/features.JOB.log" \
            espnet_lite features "${data}" "${raw}" --job JOB --nj "${nj}" --filetype "${filetype}" \
            "${options[@]}"
        espnet_lite gather --nj "${nj}" "${raw}"/{train,dev,eval}
        finished
    fi
    if stale "stage 1, normalised $1 in ${normalised}" "${normalised}/.record" \
        --inputs "${raw}" --outputs "${normalised}"; then
        espnet_lite normalise "${raw}" "${normalised}" --filetype "${filetype}"
        finished
    fi
}
if runs 1; then
    extract features "" "${feature_options[@]}"
    [ -z "${stft}" ] || extract "STFT magnitudes" stft_ "${feature_options[@]:0:4}" --n-mels=
fi

if runs 2; then
    keeping=
    ! ${keep_suspects} || keeping=keep_suspects=true
    if stale "stage 2, tokens in ${tokens}" "${tokens}/.record" --settings "lang=${lang}" \
        --inputs "${data}"{train,dev,eval}/text ${lexicon:+"${lexicon}"} ${init_from:+"${init_from}"} \
        --outputs "${tokens}"; then
        espnet_lite tokens "${data}" "${tokens}" --language "${lang}" --trans-type "${trans_type}" \
            --nbpe "${nbpe}" --lexicon "${lexicon}" --init-from "${init_from}"
        finished
    fi
    if stale "stage 2, durations in ${durations}" "${durations}/.record" --settings ${keeping:+"${keeping}"} \
        --inputs "${raw}" "${tokens}" ${textgrids:+"${textgrids}"} --outputs "${durations}"; then
        espnet_lite align "${raw}" "${tokens}" "${durations}" --textgrids "${textgrids}" --filetype "${filetype}" \
            --keep-suspects "${keep_suspects}" --max-skipped "${max_skipped}"
        finished
    fi
    stft=${stft:+dump/${prefix}stft_normalised}
    if stale "stage 2, ${recorded}{train,dev,eval}/data.json" "${recorded}train/.record" \
        --inputs "${data}"{train,dev,eval}/{text,utt2spk} "${raw}" "${normalised}" "${tokens}" "${durations}" \
        ${stft:+"${stft}"} ${spembs:+"${spembs}"} --outputs "${recorded}"{train,dev,eval}/data.json; then
        espnet_lite manifest "${data}" "${tokens}" "${recorded}" --feats "${normalised}" \
            --pitch "${raw}" --energy "${raw}" --durations "${durations}" ${stft:+--stft "${stft}"} \
            ${spembs:+--spembs "${spembs}"}
        finished
    fi
    if [ -n "${teacher}" ] && stale "stage 2, the teacher's ${manifests}{train,dev,eval}/data.json" \
        "${manifests}train/.record" --settings "focus_rate_thres=${focus_rate_thres}" "filetype=${filetype}" \
        --inputs "${teacher}" "${decode_config}" "${recorded}"{train,dev,eval}/data.json \
        --outputs "${manifests}"{train,dev,eval}; then
        espnet_lite teach "${teacher}" "${recorded}" "${manifests}" --config "${decode_config}" --ngpu "${ngpu}" \
            --teacher-mode "${teacher_mode}" --focus-rate-thres "${focus_rate_thres}" --filetype "${filetype}"
        finished
    fi
fi

if runs 3; then
    [ "${ngpu}" -gt 0 ] || echo "Training runs on the CPU."
    train_options=(--ngpu "${ngpu}" --precision "${precision}" --init-from="${init_from}" --verbose 1)
    [[ ${side_by_side} == true && -z ${elsewhere} ]] || train_options+=(--cpu-share 1)
    vocoder_job=
    if [ -n "${vocoder}" ] && stale "stage 3, the vocoder in ${vocoder}" "${vocoder}/.record" \
        --inputs "${vocoder_config}" "${raw}" ${init_from:+"${init_from}"} \
        --outputs "${vocoder}"/results/vocoder.{json,safetensors}; then
        ${cuda_cmd} "${vocoder}/train.log" \
            espnet_lite train-vocoder --config "${vocoder_config}" "${raw}"/{train,dev} "${vocoder}/results" \
            --tensorboard-dir "${vocoder}/tensorboard" --if-changed restart "${train_options[@]}" &
        vocoder_job=$!
        ${side_by_side} || wait "${vocoder_job}"
    fi
    [ -z "${spembs}" ] || train_options+=(--use-speaker-embedding true)
    if [ -n "${teacher}" ] && [ "${teacher_mode}" = distil ] && ${has_prosody}; then
        train_options+=(--use-pitch false --use-energy false) # the teacher's speech comes without them
    fi
    if stale "stage 3, the acoustic model in ${exp}" "${exp}/.record" --settings "seed=${seed}" "resume=${resume}" \
        --inputs "${train_config}" "${manifests}"{train,dev}/data.json ${init_from:+"${init_from}"} \
        --outputs "${checkpoint}"; then
        echo "Watch it in ${PWD}/${exp}/report.html"
        ${cuda_cmd} "${exp}/train.log" \
            tts_train.py --config "${train_config}" --outdir "${exp}/results" --tensorboard-dir "${exp}/tensorboard" \
            --train-json "${manifests}train/data.json" --valid-json "${manifests}dev/data.json" \
            --seed "${seed}" --resume="${resume}" "${train_options[@]}" \
            --html "${exp}/report.html" --html-features "${raw}/dev" --html-vocoder="${vocoder:+${vocoder}/results}" \
            --html-suspects "${durations}/suspects.txt"
        finished
    fi
    if [ -n "${vocoder_job}" ]; then
        wait "${vocoder_job}"
        finished "${vocoder}/.record"
    fi
fi

vocoder_options=(--vocoder "${vocoder:+${vocoder}/results}")
vocoder_files=(${vocoder:+"${vocoder}/results/vocoder.safetensors"})

if runs 4 && stale "stage 4, features in ${outputs}" "${outputs}/.record" --settings "seed=${seed}" \
    --inputs "${checkpoint}" "${decode_config}" "${manifests}"{dev,eval}/data.json \
    --outputs "${outputs}"/{dev,eval}/feats.scp; then
    decodings=()
    for set in dev eval; do
        OMP_NUM_THREADS=$(((cores + 1) / 2)) ${decode_cmd} "${outputs}/log/${set}.log" \
            tts_decode.py --config "${decode_config}" --model "${checkpoint}" --model-module="${model_module}" \
            --json "${manifests}${set}/data.json" --out "${outputs}/${set}/feats" --filetype "${filetype}" \
            --seed "${seed}" --ngpu "${ngpu}" --save-durations true --verbose 1 &
        decodings+=($!)
    done
    for job in "${decodings[@]}"; do wait "${job}"; done
    sed 's/^/may be incomplete: /' "${outputs}"/{dev,eval}/incomplete.txt
    finished
fi

if runs 5 && stale "stage 5, waveforms in ${outputs}/{dev,eval}/wav" "${outputs}/.record_wav" \
    --settings "griffin_lim_iters=${griffin_lim_iters}" --outputs "${outputs}"/{dev,eval}/wav \
    --inputs "${outputs}"/{dev,eval}/feats.scp "${outputs}/.record" ${vocoder_files[@]+"${vocoder_files[@]}"}; then
    rm -rf "${outputs:?}"/{dev,eval}/wav
    espnet_lite vocode "${outputs}"/{dev,eval} "${vocoder_options[@]}" --griffin-lim-iters "${griffin_lim_iters}" \
        --ngpu "${ngpu}"
    finished
fi

if runs 6 && stale "stage 6, scores in ${exp}/RESULTS.md" "${exp}/.record_score" \
    --settings "asr_model=${asr_model}" --inputs "${outputs}/eval/wav" --outputs "${exp}"/{RESULTS.md,report.html}; then
    status=0
    espnet_lite score "${raw}/eval" "${tokens}/eval/words" "${outputs}/eval" "${exp}" \
        "${vocoder_options[@]}" --language "${lang}" --asr-model "${asr_model}" \
        --texts "${data}eval/text" --suspects "${durations}/suspects.txt" --strict || status=$?
    # Without its recogniser the stage passes, but is tried again next time.
    case "${status}" in 0) finished ;; 3) ;; *) exit "${status}" ;; esac
fi

if runs 7; then
    if stale "stage 7, the voice in ${exp}/voice" "${exp}/.record_voice" \
        --settings "griffin_lim_iters=${griffin_lim_iters}" --outputs "${exp}/voice" \
        --inputs "${checkpoint}" "${decode_config}" ${vocoder_files[@]+"${vocoder_files[@]}"}; then
        espnet_lite pack "${checkpoint}" "${exp}/voice" --config "${decode_config}" --model-module="${model_module}" \
            "${vocoder_options[@]}" --griffin-lim-iters "${griffin_lim_iters}"
        finished
    fi
    printf 'Try it: %q say %q%s "Hello there." -o hello.wav\n' "$(command -v espnet_lite)" "${PWD}/${exp}/voice" \
        "${model_module:+ --model-module ${model_module}}"
fi
