import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from support import command

from espnet_lite.bin import tts_train
from espnet_lite.data.tables import read_table, write_table
from espnet_lite.evaluation.listening import SYSTEMS, verdict

NASTY = '<img src=x onerror="document.title=1"> & </h3><script>document.title=2</script> {{ 7*7 }}'


@pytest.mark.parametrize(
    ("cers", "distortions", "part"),
    [
        ((25, 26, 31), (0, 2, 5), "data"),
        ((1, 12, 14), (0, 2, 5), "vocoder"),
        ((1, 2, 20), (0, 4, 5), "acoustic model"),
        ((3, 3, 3.5), (0, 4, 5), "vocoder"),
        (None, (0, 2, 5), "acoustic model"),
    ],
)
def test_the_verdict_names_the_part_that_adds_most(cers, distortions, part):
    scores = {name: {"mcd": distortions[n]} | ({"cer": cers[n]} if cers else {}) for n, name in enumerate(SYSTEMS)}
    assert verdict(scores).startswith(f"The {part} is the weak part")


def test_training_writes_the_page_and_learns_the_same(toy, tmp_path):
    flags = [f"--config={toy.recipe}/conf/train_fastspeech.yaml", "--max-updates=4", "--eval-interval-iters=2"]
    flags += [f"--train-json={toy.manifest('train')}", f"--valid-json={toy.manifest('dev')}"]
    watching = [f"--html={tmp_path}/r.html", f"--html-features={toy.recipe}/dump/slt_raw/dev"]
    assert tts_train.main([*flags, f"--outdir={tmp_path}/a", *watching]) == 0
    assert tts_train.main([*flags, f"--outdir={tmp_path}/b"]) == 0
    page = (tmp_path / "r.html").read_text()
    assert "Update 4 of 4" in page and page.count("<audio") == 6
    assert len({(tmp_path / name / "model.last1.avg.best").read_bytes() for name in "ab"}) == 1


def test_the_page_plays_offline_in_a_browser_and_text_stays_text(toy, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("ESPNET_LITE_CI") else pytest.skip)("needs chromium")
    words = toy.recipe / "dump/slt_phn_tokens/eval/words"
    write_table(tmp_path / "texts", dict.fromkeys(read_table(words), NASTY))
    (tmp_path / "suspects").write_text(f"suspect a: {NASTY}\n")
    shutil.copytree(toy.exp / "results", tmp_path / "results")
    given = toy.recipe / "dump/slt_raw/eval", words, next(toy.exp.glob("outputs*/eval")), tmp_path
    more = "--vocoder", toy.recipe / "exp/slt_vocoder/results", "--texts", tmp_path / "texts"
    assert command("score", *given, *more, "--suspects", tmp_path / "suspects", "--asr-model", "none") == 0
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_context(offline=True).new_page()
        asked, complaints = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.title() == tmp_path.name and page.locator("script").count() == 0
        assert page.locator("h3").all_inner_texts() == [NASTY] * 4 and NASTY in page.inner_text("#suspects")
        assert "is the weak part" in page.inner_text("#verdict") and page.locator("#worst article").count() == 2
        assert page.locator("#losses svg").count() == 2 and page.locator("img[alt=Alignment]").count() == 4
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("[...document.querySelectorAll('path.line')].some(p => p.getTotalLength() > 100)")
        page.click("h1")
        played = page.evaluate(
            "Promise.all([...document.querySelectorAll('audio')].map(a => a.play().then(() => a.duration)))"
        )
        assert len(played) == 12 and min(played) > 0.3
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert [url for url in asked if not url.startswith("data:")] == [page.url] and not complaints
