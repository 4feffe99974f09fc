import pytest

from woodlib.collection.spreadsheet import read_spreadsheet

WORDS = {
    "cp1252": ["Ipê", "20 µm", "Jatobá", "coleção", "Größe", "45°", "Pau-d’arco", "Ipê\\1.jpg"],
    "cp932": ["ケヤキ", "板目", "京都大学", "標本", "黒檀", "ブナ\\1.jpg", "表面に傷"],
    "gbk": ["榉木", "心材", "模糊", "标本", "横切面", "降香黄檀", "红松\\1.jpg"],
}


def read(tmp_path, word, encoding):
    rows = [f"img/{at}.jpg,Quercus robur,T{at},{'' if at else word}" for at in range(20)]
    text = "\r\n".join(["path,species,tree,notes", *rows])
    (tmp_path / "m.csv").write_bytes(text.encode(encoding))
    return read_spreadsheet(tmp_path / "m.csv", ("path", "species"))


@pytest.mark.parametrize(("encoding", "word"), [(e, word) for e in WORDS for word in WORDS[e]])
def test_one_word_in_excels_code_page_is_read_and_shown(tmp_path, encoding, word):
    table, (problem,) = read(tmp_path, word, encoding)
    assert table["notes"].iloc[0] == word
    assert word.split()[-1] in problem.message
    for unicode in ("utf-8", "utf-8-sig", "utf-16"):
        table, problems = read(tmp_path, word, unicode)
        assert (table["notes"].iloc[0], problems) == (word, [])
