import re
import socket
import subprocess
import sys
import threading

from scripted import answer, critique
from serving import serving, until
from table import CLAUDE, GEMINI, GPT, engine, table
from test_html import Parsed

MARKUP = '</textarea></title>"><img src=x><script>alert(1)</script>'


def test_only_the_page_itself_gets_in_and_it_can_define_nothing(tmp_path):
    with table() as panel, serving(panel) as served:
        client, port = served.client, int(served.origin.rpartition(":")[2])
        for path in ("/", "/runs/last", f"/{served.token[:-1]}/", f"/{served.token}x/", "/é/"):
            refused = client.get(served.origin + path)
            assert refused.status_code == 403
            assert served.token not in refused.text + str(refused.headers)
        for host in ("example.com", f"example.com:{port}", f"127.0.0.1:{port + 1}", "localhost"):
            assert client.get("", headers={"host": host}).status_code == 403
        assert client.get("", headers={"host": f"localhost:{port}"}).status_code == 200
        asking = {"question": "Why?"}
        assert client.post("", data=asking).status_code == 403
        for origin in ("null", "https://example.com", f"http://127.0.0.1:{port + 1}"):
            assert client.post("", data=asking, headers={"origin": origin}).status_code == 403
            assert client.get("", headers={"origin": origin}).status_code == 403

        home = client.get("")
        assert "set-cookie" not in home.headers
        assert home.headers["referrer-policy"] == "strict-origin"
        assert "frame-ancestors 'none'" in home.headers["content-security-policy"]
        offered = re.findall(r'name="seat" value="(.*?)"', home.text)
        assert offered == ["default", "one", "two", "three", "local"]
        touch = f"cmd:{sys.executable} -c \"open('{tmp_path}/ran', 'w')\""
        for seat in (touch, panel.seat(GPT), f"ollama:a@{panel.server.url}", f"local:{tmp_path}"):
            refused = served.post(question=MARKUP, seat=["one", seat])
            assert (refused.status_code, "not on offer" in refused.text) == (400, True)
            assert MARKUP in Parsed(refused.text).text  # the question is kept, as text
        assert "question is empty" in served.post(question=" ").text
        assert client.get("runs/last/forget").status_code == 405
        assert "There is no run" in client.get("runs/00000000").text

        assert not panel.requests()
        assert not (tmp_path / "ran").exists()
        assert served.token not in served.stop()


def test_a_question_with_files_is_asked_followed_up_found_and_forgotten(tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("Only on the server.")
    with table(answer=answer(MARKUP)) as panel, serving(panel) as served:
        for name, data, cause in (("..", b"a", "Cannot attach"), ("a.txt", b"", ">a.txt is empty")):
            assert cause in served.post(question="Why?", files=[("file", (name, data))]).text
        twice = [("file", ("a.txt", b"a"))] * 2
        assert "Cannot attach" in served.post(question="Why?", files=twice).text

        run = served.ask(
            f"Zebras?\r\n{MARKUP}",
            seat=["one", "three"],
            files=[("file", (f"../..{tmp_path}/notes.txt", b"Stripes count."))],
            file=[str(private), f"{panel.server.url}/api/tags"],
            facilitator="two",
        )
        pages = [served.finished(run)]
        assert {request.model for request in panel.requests()} == {GPT, GEMINI}
        prompt = panel.requests()[0].text
        assert "notes.txt" in prompt and "Stripes count." in prompt
        assert not re.search('Only on the server|models": |\r', prompt)
        assert list(tmp_path.iterdir()) == [private]

        saved = served.client.get(f"{run}/report")
        assert "attachment" in saved.headers["content-disposition"]
        assert "Zebras?" in saved.text and served.token not in saved.text

        followed = served.ask("And horses?", follow=run.removeprefix("runs/"))
        assert "Follows up run" in served.finished(followed)
        assert "Stripes count." in panel.requests("answer")[-1].text
        assert not panel.requests(model=CLAUDE)

        pages.append(served.client.get("?search=zebras").text)
        assert run in pages[-1] and followed not in pages[-1]
        for page in pages:
            assert MARKUP in Parsed(page).text
            assert not {"img", "script"} & {tag for tag, _ in Parsed(page).tags}
        assert served.post(f"{run}/forget").status_code == 303
        assert served.client.get(run).status_code == 400


def test_a_run_is_watched_cancelled_and_resumed_and_outlives_the_server():
    go = threading.Event()

    def held(text):
        go.wait(120)
        return critique(text)

    with table(answer=answer(MARKUP), critique=held) as panel:
        with serving(panel) as served:
            run = served.ask()
            until(lambda: len(panel.requests("critique")) == 2)
            board = Parsed(served.client.get(f"{run}/progress").text)
            assert [board.text.count(words) for words in ("Done", "Working", MARKUP)] == [2, 2, 2]
            (seen,) = board.values("data-version")
            assert served.client.get(f"{run}/progress?seen={seen}").status_code == 204
            assert "still going" in served.post(f"{run}/forget").text

            served.post(f"{run}/cancel")
            assert "INCOMPLETE" in served.finished(run)
            served.post(f"{run}/resume")
            until(lambda: len(panel.requests("critique")) == 4)
            assert "Cancel the run" in served.client.get(run).text
            assert "Traceback" not in served.stop()
        assert engine(lambda opened: opened.runs())[0].status == "incomplete"

        go.set()
        with serving(panel) as served:
            assert "INCOMPLETE" in served.client.get(run).text  # looking spends nothing
            served.post(f"{run}/resume")
            assert "INCOMPLETE" not in served.finished(run)
        assert len(panel.requests("answer")) == 2


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [sys.executable, "-m", "advpanel", "serve", "--port", port]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert port in done.stderr
