#!/usr/bin/env bash
# A CBHG recipe in ESPnet1's manner. It knows nothing of espnet_lite: it calls only the old names.
cd "$(dirname "$0")" || exit 1
# shellcheck source=path.sh
. ./path.sh

train_cmd=run.pl
corpus=
nj=2
fs=16000
fmax=""
win_length=""
resume=""
# shellcheck source=../../../utils/parse_options.sh
. utils/parse_options.sh
set -euo pipefail
framing=(--fs "${fs}" --n_fft 512 --n_shift 256 --win_length "${win_length}")

echo "data"
mkdir -p data/all
for wav in "${corpus}"/wav/*.wav; do
    printf '%s cat %q |\n' "$(basename "${wav}" .wav)" "${wav}"
done >data/all/wav.scp
sed -E 's/^\( (\S+) "(.*)" \)/\1 \U\2/' "${corpus}/etc/txt.done.data" >data/all/text
awk '{print $1, "toy"}' data/all/text >data/all/utt2spk
utils/utt2spk_to_spk2utt.pl data/all/utt2spk >data/all/spk2utt
utils/validate_data_dir.sh --no-feats data/all

echo "features"
utils/copy_data_dir.sh data/all data/all_stft
make_fbank.sh --cmd "${train_cmd}" --nj "${nj}" "${framing[@]}" --fmax "${fmax}" --n_mels 20 \
    data/all exp/make_fbank fbank
make_stft.sh --cmd "${train_cmd}" --nj "${nj}" "${framing[@]}" data/all_stft exp/make_stft stft
utils/fix_data_dir.sh data/all_stft
for kind in "" _stft; do
    utils/subset_data_dir.sh --last "data/all${kind}" 2 "data/dev${kind}"
    utils/subset_data_dir.sh --first "data/all${kind}" 10 "data/train${kind}"
    compute-cmvn-stats "scp:data/train${kind}/feats.scp" "data/train${kind}/cmvn.ark"
    for name in train dev; do
        dump.sh --cmd "${train_cmd}" --nj "${nj}" --do_delta false \
            "data/${name}${kind}/feats.scp" "data/train${kind}/cmvn.ark" exp/dump "dump/${name}${kind}"
    done
done

echo "manifests"
{
    echo "<unk> 1"
    text2token.py -s 1 -n 1 --trans_type char data/all/text | cut -d " " -f 2- | tr " " "\n" | sort -u |
        awk '{print $0, NR + 1}'
} >data/units.txt
for name in train dev; do
    data2json.sh --feat "dump/${name}/feats.scp" "data/${name}" data/units.txt >"dump/${name}/mel.json"
    scp2json.py --key feat <"dump/${name}_stft/feats.scp" >"dump/${name}/feat.json"
    feat_to_shape.sh "dump/${name}_stft/feats.scp" "dump/${name}/shape.scp"
    scp2json.py --key shape <"dump/${name}/shape.scp" >"dump/${name}/shape.json"
    addjson.py -i true "dump/${name}"/{mel,feat,shape}.json >"dump/${name}/data.json"
done

echo "training"
config=$(change_yaml.py -a epochs=2 -a use-cbhg=true -a use-second-target=true conf/train.yaml)
# shellcheck disable=SC2086 # an empty --resume has no value, as in ESPnet1
${train_cmd} --gpu 0 exp/train.log tts_train.py --backend pytorch --ngpu 0 --minibatches 0 --resume ${resume} \
    --config "${config}" --outdir exp/results --train-json dump/train/data.json --valid-json dump/dev/data.json
average_checkpoints.py --backend pytorch --snapshots exp/results/snapshot.ep.* \
    --num "$(get_yaml.py "${config}" epochs)" --out exp/results/model.avg.best

echo "synthesis"
splitjson.py --parts 3 dump/dev/data.json
${train_cmd} JOB=1:3 exp/out/log/decode.JOB.log tts_decode.py --backend pytorch --ngpu 0 --minlenratio 1 \
    --out exp/out/feats.JOB --json dump/dev/split3utt/data.JOB.json --model exp/results/model.avg.best
cat exp/out/feats.{1,2,3}.scp >exp/out/feats.scp
apply-cmvn --norm-vars=true --reverse=true data/train_stft/cmvn.ark scp:exp/out/feats.scp \
    ark,scp:exp/denorm/feats.ark,exp/denorm/feats.scp
convert_fbank.sh --nj "${nj}" --cmd "${train_cmd}" "${framing[@]}" --iters 4 exp/denorm exp/denorm/log exp/denorm/wav
