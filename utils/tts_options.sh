# shellcheck shell=bash disable=SC2034
# The options of every recipe. A run.sh sources this, changes the defaults that its corpus needs, and then
# sources tts.sh. --help prints the assignments below, and those of the run.sh that have a comment.

stage=-1            # first stage: -1 download, 0 prepare, 1 features, 2 manifests, 3 train,
stop_stage=7        # last stage:  4 decode, 5 waveforms, 6 score, 7 pack
db_root=            # the folder that holds the corpus's top folder; empty is the last one used, or downloads
ngpu=               # GPUs on each node; 0 is the CPU; empty is one if there is one
nodes=1             # that train together, through Slurm (see cmd.sh)
nj=                 # parallel jobs; empty is one for each core
precision=auto      # auto, float32 or bfloat16
seed=1              # of the acoustic model
tag=                # names the experiment, in place of the train config's name
resume=             # a snapshot to continue from; empty is the newest
train_config=       # the model and its training; empty is conf/train_fastspeech.yaml
decode_config=conf/decode.yaml # synthesis
vocoder_config=     # a file, or griffin_lim; empty is the one that the train config names
model=              # the checkpoint to decode and pack; empty is model.last<n-average>.avg.best
lang=en             # the language: en, zh, or another code, such as it
trans_type=         # tokens: phn, char or bpe; empty is phn for en and zh, else char
nbpe=100            # most subword pieces, for bpe
lexicon=            # your own pronunciations, for phn: lines of 'word PHONES'
textgrids=          # take durations from the TextGrids in this folder, not from the aligner
teacher=            # or from this finished experiment of a model with attention, or from its checkpoint
teacher_mode=forcing # forcing aligns the recordings; distil learns from the teacher's own speech
focus_rate_thres=0  # leave out utterances on which the teacher's attention is less sharp
spembs=             # an scp of speaker vectors, by utterance or speaker, in place of a learnt table
init_from=          # adapt this voice, by conf/adapt.yaml unless --train-config names another
keep_suspects=false # true trains even on clips whose text does not seem to fit
allow_pipes=false   # true runs the entries of a wav.scp that are shell commands
filetype=mat        # mat (ark/scp) or hdf5
fs=22050            # sample rate, Hz
n_fft=1024          # FFT size, samples
n_shift=256         # hop, samples
win_length=         # window, samples; empty is n_fft
n_mels=80           # mel bands
fmin=80             # lowest mel frequency, Hz
fmax=7600           # highest mel frequency, Hz
n_dev=50            # clips held out for validation
n_eval=50           # clips held out for scoring
min_seconds=0.2     # shorter clips are skipped
max_seconds=30      # longer clips are skipped
max_chars=1000      # clips with more text are skipped
max_skipped=0.1     # stop if more than this share of the clips is skipped
griffin_lim_iters=64 # where Griffin-Lim makes the waveforms
asr_model=          # the recogniser of stage 6, or none; empty is wav2vec2 for English, else Whisper

# A run.sh sets these; they are not options. The parts of a corpus are its speakers, languages or subsets, and
# the variant names the folders.
corpus=
parts=
variant=

utils=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
caller_folder=${PWD}
option_files=("$0" "${utils}/tts_options.sh")

# Sets the options from the command line, and moves to the recipe's folder.
parse_recipe_options() {
    local recipe option_names help_message line name number='^(0|[1-9][0-9]*)$'
    recipe=$(cd "$(dirname "$0")" && pwd)
    help_message="Usage: $0 [--option value ...]"
    while read -r line; do
        name=${line%%=*}
        [[ " ${option_names:-} " == *" ${name} "* ]] && continue
        option_names="${option_names:-} ${name}"
        help_message+=$(printf '\n  --%-18s %s%s' "${name//_/-}" "${line#*# }" "${!name:+ [${!name}]}")
    done < <(grep -hE '^[a-z_]+=[^'\''"]* # ' "${option_files[@]}")
    # shellcheck source=parse_options.sh
    . "${utils}/parse_options.sh"
    [ $# -eq 0 ] || fail "'$1' is not an option. Options look like --stage 3; see --help."

    for name in stage stop_stage; do
        [[ ${!name} =~ ${number} || ${!name} == -1 ]] || fail "--${name//_/-} takes -1 to 7, not '${!name}'."
    done
    [[ ${stage} -le ${stop_stage} ]] || fail "--stage ${stage} comes after --stop-stage ${stop_stage}."
    [[ ${nj:-1} =~ ^[1-9][0-9]*$ ]] || fail "--nj takes a number from 1 up, not '${nj}'."
    [[ ${nodes} =~ ^[1-9][0-9]*$ ]] || fail "--nodes takes a number from 1 up, not '${nodes}'."
    [[ ${ngpu:-0} =~ ${number} ]] || fail "--ngpu takes a number from 0 up, not '${ngpu}'."
    [[ ${seed} =~ ${number} ]] || fail "--seed takes a number from 0 up, not '${seed}'."
    [[ ${precision} =~ ^(auto|float32|bfloat16)$ ]] || fail "--precision takes auto, float32 or bfloat16."
    [[ ${lang} =~ ^[a-z]{2,3}(-[a-z0-9]+)*$ ]] || fail "--lang takes a language's code, such as en or it."
    [[ ${spk:-} =~ ^[A-Za-z0-9_\ ]*$ ]] || fail "--spk takes the names of speakers, with spaces between."
    [[ -n ${trans_type} || ${lang} =~ ^(en|zh)$ ]] || trans_type=char
    trans_type=${trans_type:-phn}
    [[ ${trans_type} =~ ^(phn|char|bpe)$ ]] || fail "--trans-type takes phn, char or bpe."
    [[ ${filetype} =~ ^(mat|hdf5)$ ]] || fail "--filetype takes mat or hdf5."
    [[ ${teacher_mode} =~ ^(forcing|distil)$ ]] || fail "--teacher-mode takes forcing or distil."
    [[ -z ${teacher} || -z ${textgrids} ]] || fail "Durations come from --teacher or from --textgrids. Drop one."
    [[ ${tag}${model} != */* ]] || fail "--tag and --model take a name, with no slash."

    # A relative path counts from where the user stands or, if nothing is there, from the recipe.
    for name in db_root train_config decode_config vocoder_config lexicon textgrids teacher spembs resume \
        init_from transcript; do
        [[ -z ${!name:-} || ${!name} == /* || ${caller_folder} == "${recipe}" ]] && continue
        if [[ -e ${!name} || (${name} == db_root && ! -e ${recipe}/${!name}) ]]; then
            line=${caller_folder}/${!name}
            printf -v "${name}" '%s' "${line#"${recipe}"/}"
        fi
    done
    [ -z "${init_from}" ] || train_config=${train_config:-conf/adapt.yaml}
    train_config=${train_config:-conf/train_fastspeech.yaml}
    cd "${recipe}" || exit
}

fail() {
    echo "error: $*" >&2
    exit 1
}
