from types import SimpleNamespace

import IPython

from woodlib.progress import progress


def test_a_log_gets_one_plain_line(capsys):
    with progress(50, "Work") as bar:
        for _ in range(50):
            bar.update()
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Work:")


def test_a_notebook_is_left_with_nothing(capsys, monkeypatch):
    shown = []
    handle = SimpleNamespace(update=lambda bundle, raw: shown.append(bundle["text/plain"]))
    monkeypatch.setattr(IPython, "get_ipython", lambda: SimpleNamespace(kernel=None))
    monkeypatch.setattr("IPython.display.display", lambda *args, **options: handle)
    with progress(2, "Work") as bar:
        bar.start_t = bar.last_print_t = bar.start_t - 5  # as if it had been slow
        bar.update()
    assert "1/2" in shown[0] and shown[-1] == "" and not capsys.readouterr().err
