import json

import pytest
import soundfile
from playwright.sync_api import sync_playwright
from support import chromium, command, tone

from espnet_lite import Recipe
from espnet_lite.bin import tts_train
from espnet_lite.data.tables import read_table, write_table
from espnet_lite.evaluation import report
from espnet_lite.evaluation.listening import SYSTEMS, verdict

NASTY = '<img src=x onerror="document.title=1"> & </h3><script>document.title=2</script> {{ 7*7 }}'


@pytest.mark.parametrize(
    ("cers", "distortions", "part"),
    [
        ((25, 26, 31), (0, 2, 5), "data"),
        ((1, 12, 14), (0, 2, 5), "vocoder"),
        ((1, 2, 20), (0, 4, 5), "acoustic model"),
        ((3, 3, 3.5), (0, 3, 4), "vocoder"),
        (None, (0, 0.8, 5), "acoustic model"),
        ((1, 1.5, 2), (0, 0.7, 2), None),
        (None, (0, 0.7, 2), None),
    ],
)
def test_the_verdict_names_the_part_that_adds_most(cers, distortions, part):
    scores = {name: {"mcd": distortions[n]} | ({"cer": cers[n]} if cers else {}) for n, name in enumerate(SYSTEMS)}
    assert verdict(scores).startswith(f"The {part} is the weak part" if part else "No part")


def test_training_writes_the_page_and_learns_the_same(toy, tmp_path):
    flags = [f"--config={toy.recipe}/conf/train_fastspeech.yaml", "--max-updates=4", "--eval-interval-iters=2"]
    flags += ["--precision=float32"]  # a timing might choose another for each run
    flags += [f"--train-json={toy.manifest('train')}", f"--valid-json={toy.manifest('dev')}"]
    watching = [f"--html={tmp_path}/r.html", f"--html-features={toy.recipe}/dump/slt_raw/dev"]
    assert tts_train.main([*flags, f"--outdir={tmp_path}/a", *watching]) == 0
    assert tts_train.main([*flags, f"--outdir={tmp_path}/b"]) == 0
    page = (tmp_path / "r.html").read_text()
    assert "Update 4 of 4" in page and page.count("<audio") == 6
    assert len({(tmp_path / name / "model.last1.avg.best").read_bytes() for name in "ab"}) == 1


def test_the_page_plays_offline_in_a_browser_and_text_stays_text(toy, copy):
    write_table(copy / "data/slt_eval/text", dict.fromkeys(read_table(copy / "data/slt_eval/text"), NASTY))
    keys = [next(iter(read_table(copy / f"data/slt_{name}/text"))) for name in ("train", "dev", "eval")]
    lines = [f"suspect {key}: {NASTY}" for key in ("gone", *keys[:2])] + [f"note: {keys[2]}: doubtful: no"]
    (copy / "dump/slt_phn_durations/suspects.txt").write_text("\n".join(lines))
    exp = Recipe(copy).run(6, 6, asr_model="none").parent
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium()).new_context(offline=True).new_page()
        asked, complaints = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((exp / "report.html").as_uri())
        assert page.title() == exp.name and page.locator("script").count() == 0
        assert page.locator("h3").all_inner_texts() == [NASTY] * 4 and NASTY in page.inner_text("#suspects")
        assert "usual for synthesis" in page.inner_text("#scores") and page.locator("#worst article").count() == 2
        assert page.locator("#losses svg").count() == 2 and page.locator("img[alt=Alignment]").count() == 4
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("[...document.querySelectorAll('path.line')].some(p => p.getTotalLength() > 100)")
        page.click("h1")
        played = page.evaluate(
            "Promise.all([...document.querySelectorAll('audio')].map(a => a.play().then(() => a.duration)))"
        )
        assert len(played) == 15 and min(played) > 0.3
        recorded = [soundfile.info(next(toy.corpus.rglob(f"{key[4:]}.wav"))).duration for key in keys]
        assert played[12:] == pytest.approx(recorded, abs=0.01)
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert [url for url in asked if not url.startswith("data:")] == [page.url] and not complaints


@pytest.mark.parametrize(("seconds", "players"), [(0.5, 20), (30, 3)])
def test_the_suspects_players_are_bounded(tmp_path, seconds, players):
    (tmp_path / "train").mkdir()
    soundfile.write(tmp_path / "a.wav", tone(100, 0.5).repeat(int(2 * seconds)), 16000)
    write_table(tmp_path / "train/audio.scp", {f"k{n}": tmp_path / "a.wav" for n in range(40)})
    (tmp_path / "suspects.txt").write_text("".join(f"suspect k{n}: wrong\n" for n in range(40)))
    sources = report.Training(tmp_path / "results", None, tmp_path / "suspects.txt")
    report.write_report(tmp_path / "r.html", "", {}, [], [], sources, tmp_path / "dev")
    page = (tmp_path / "r.html").read_text()
    assert page.count("<audio") == players and page.count("<li>") == 40 and len(page) < 4.3e6
    assert 'aria-label="k0"' in page and "Only the worst" in page


@pytest.mark.long
def test_compare_has_a_row_and_a_player_for_each_variant(copy, tmp_path, capsys):
    exp = copy / "exp/slt_phn_train_fastspeech"
    other = Recipe(copy).run(4, 6, asr_model="none", vocoder_config="griffin_lim", griffin_lim_iters=2).parent
    write_table(copy / "data/slt_eval/text", dict.fromkeys(read_table(copy / "data/slt_eval/text"), NASTY))
    capsys.readouterr()
    assert command("compare", exp, "-o", tmp_path / "c.html") == 0
    rows = [line.replace(" ", "").split("|")[1:-1] for line in capsys.readouterr().out.splitlines()[2:4]]
    for row, folder in zip(rows, (exp, other)):
        mcd = json.loads((folder / "results.json").read_text())["synthesis"]["mcd"]
        assert row[0].endswith(folder.name) and (row[6], row[9]) == (f"{mcd:.2f}", "300")
    assert command("compare", copy / "exp/slt_vocoder") == 1 and "has no scores" in capsys.readouterr().err
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium()).new_context(offline=True).new_page()
        page.goto((tmp_path / "c.html").as_uri())
        assert page.locator("h3").all_inner_texts() == [NASTY] * 4 and page.locator("#scores tr").count() == 3
        page.click("h1")
        play = "Promise.all([...document.querySelectorAll('audio')].map(a => a.play().then(() => a.src)))"
        assert len(set(page.evaluate(play))) == 12
