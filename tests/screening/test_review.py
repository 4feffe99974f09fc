"""What `woodlib check --page` shows a curator."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest

from woodlib import Parameters, WoodlibError, load_collection
from woodlib.collection import check_collection
from woodlib.screening.page import write_page
from woodlib.screening.review import review


def findings(path, topic):
    found = review(check_collection(path, n_jobs=1).collection, Parameters(n_jobs=1))
    return [one for one in found if one.topic == topic]


def test_sound_wood_has_no_poor_image_odd_id_or_telling_file(wood):
    found = review(load_collection(wood), Parameters(n_jobs=1))
    assert {one.topic for one in found} <= {"suspects", "gaps"}
    assert "(1 tree, untested)" in found[-1].problem.message.split("), ")[0] + ")"


def test_a_relabelled_tree_is_the_first_suspect(sections, filed):
    rows = sections.copy()
    given = rows["species"][31]
    rows.loc[[0, 1], ["species", "tree"]] = given, "stray"
    first = findings(filed(rows), "suspects")[0]
    assert f"Tree stray of {given} looks more like Fictodendron" in first.problem.message
    assert first.pictures[f"Tree stray, as {given}"] == ["0.png", "1.png"]
    assert len(first.pictures) == 3


def test_the_only_tree_of_a_name_can_be_a_suspect(wood, tmp_path):
    rows = pd.read_csv(wood / "manifest.csv")[["path", "species", "tree", "sample", "plane"]]
    rows["path"] = [str(wood / path) for path in rows["path"]]
    true = rows["species"][0]
    rows.loc[
        (rows["species"] == true) & (rows["tree"] == "t1") & (rows["sample"] == "s1"), "species"
    ] = "Nova species"
    rows.to_csv(tmp_path / "all.csv")
    said = str([one.problem for one in findings(tmp_path / "all.csv", "suspects")])
    assert f"Nova species, its only one, looks as much like {true}" in said


def test_poor_images_are_named(sections, filed):
    pixels = [image.copy() for image in sections["pixels"]]
    for at in (0, 1, 2, 9, 20):
        pixels[at] = cv2.GaussianBlur(pixels[at], (0, 0), 2.5)
    pixels[12][40:150, 20:130] = cv2.circle(
        pixels[12][40:150, 20:130].copy(), (55, 55), 54, 235, -1
    )
    cv2.line(pixels[25], (30, 0), (150, 191), 235, 22)
    pixels[27][:, 60:] = 240
    cv2.circle(pixels[30], (115, 115), 110, 235, -1)
    said = {
        one.problem.path: one.problem.message
        for one in findings(filed(sections.assign(pixels=pixels)), "images")
    }
    faults = dict.fromkeys((0, 1, 2, 9, 20), "blurred") | {
        12: "torn",
        25: "torn",
        27: "nearly empty",
        30: "nearly empty",
    }
    assert len(said) == 9 and all(fault in said[f"{at}.png"] for at, fault in faults.items())


def test_swapped_planes_are_named(wood, tmp_path):
    rows = pd.read_csv(wood / "manifest.csv")
    rows["path"] = [str(wood / path) for path in rows["path"]]
    rows.loc[[0, 1], "plane"] = rows["plane"][[1, 0]].tolist()
    rows.to_csv(tmp_path / "all.csv")
    said = [one.problem for one in findings(tmp_path / "all.csv", "images")]
    assert {problem.path for problem in said} == set(rows["path"][:2])
    assert "given as transverse, but looks tangential" in str(said)
    rows[rows["plane"] == "transverse"].to_csv(tmp_path / "one.csv")
    assert [one.problem.path for one in findings(tmp_path / "one.csv", "images")] == [
        rows["path"][1]
    ]


def test_specimen_numbers(sections, filed):
    assert not findings(filed(sections), "ids")
    numbers = [f"Tw{at // 2}" for at in range(30)] + ["Tw0"] * 2
    (found,) = findings(filed(sections.assign(tree=numbers)), "ids")
    assert "Tw0 stands under" in found.problem.message and len(found.pictures) == 2
    (found,) = findings(filed(sections.assign(tree=range(32))), "ids")
    assert "Every image has a tree id of its own" in found.problem.message


def test_files_that_go_with_a_species(sections, filed):
    pixels = [
        image[: 150 if at >= 24 else 192 - at % 2] for at, image in enumerate(sections["pixels"])
    ]
    path = filed(sections.assign(pixels=pixels, suffix=np.where(sections.index < 16, "jpg", "png")))
    for at in range(8):
        cv2.imwrite(str(path.with_name(f"{at}.jpg")), pixels[at], [cv2.IMWRITE_JPEG_QUALITY, 60])
    formats, sizes, qualities = (one.problem.message for one in findings(path, "files"))
    first, last = sections["species"][[0, 31]]
    assert f"JPEG for {first}" in formats and f"192 × 150 for {last};" in sizes
    assert f"60 for {first}" in qualities


def test_the_command_writes_its_page_and_lists_the_findings_despite_errors(sections, filed):
    copy = sections.head(1).assign(species="<b>Odd", pixels=[np.rot90(sections["pixels"][0])])
    path = filed(sections, copy)
    page = path.with_name("audit.html")
    command = [sys.executable, "-m", "woodlib", "check", path, "--page", page, "--json"]
    run = subprocess.run([*command, "--n-jobs", "1"], capture_output=True)
    assert run.returncode == 1, run.stderr
    assert "Another tree would help most" in str(json.loads(run.stdout)["problems"])
    html = page.read_text("utf-8")
    assert "&lt;b&gt;Odd" in html and "<b>Odd" not in html and 'alt="32.png"' in html

    write_page(
        report := check_collection(path.with_name("gone.csv")), review(report.collection), page
    )
    assert "no such file" in page.read_text("utf-8")
    with pytest.raises(WoodlibError, match="not an audit's page"):
        write_page(report, [], path)


@pytest.mark.parametrize("planes", [["TS", "TS"], ["TS", "RLS"]])
def test_two_images_are_too_few_to_judge(sections, filed, planes):
    (found,) = findings(filed(sections.iloc[[0, 31]].assign(plane=planes)), "suspects")
    assert "No label can be judged" in found.problem.message
