import http.client
import json
import math
import pickle
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import anyio
import numpy as np
import pytest
from yarl import URL

from drb_async import Cause, Evaluator, Score, UsageError, trl_reward
from drb_async.api import server
from drb_async.api.trainers import compute_score
from drb_async.config import load_settings
from drb_async.metrics.reward import Reward

ARTICLES = [f"Answer {n}." for n in range(4)]
GROUP = {"prompt": "Why?", "rollouts": [{"article": "Because."}], "reference": "So."}


def post(url, body, **headers):
    with closing(http.client.HTTPConnection(URL(url).host, URL(url).port, timeout=60)) as connection:
        connection.request("POST", "/score", body, {"Content-Type": "application/json", **headers})
        return connection.getresponse().status


def test_clients_share_one_cache_and_one_cap(study, serve):
    _, url = serve("--metrics", "race", "--budget", 1.5, "--reward", "10 * quality")
    client = Evaluator(url=url)
    scores, calls = client.score_group("Why?", ARTICLES, reference="So."), study.provider.count
    assert [score.reward for score in scores] == [10 * s.figures["race_overall_score"] for s in scores]
    other = pickle.loads(pickle.dumps(Evaluator(url=url, reward="-quality")))
    assert other.score("Why?", ARTICLES[0], reference="So.").reward == pytest.approx(-scores[0].reward / 10)
    assert study.provider.count == calls
    many = other.score_group("Why?", [f"More {n}." for n in range(60)], reference="So.")
    assert {one.cause for one in many if not isinstance(one, Score)} == {Cause.BUDGET}
    assert client.spent_usd == pytest.approx(study.provider.usd, rel=0.01)
    assert study.provider.usd <= 1.5
    with pytest.raises(TypeError, match="serve"):
        pickle.dumps(Evaluator())


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_client_outlasts_a_restart_and_no_committed_reply_is_bought_again(study, serve, stop):
    study.benchmark(1)
    process, url = serve("--metrics", "race")
    provider = study.provider
    provider.hold(after=1)  # the rollout that warms the prefix
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(Evaluator(url=url).score_group, study.prompt(1), ARTICLES)
        provider.wait_until(lambda: provider.held == 3)
        process.send_signal(stop)
        while stop == signal.SIGTERM and "Stopping" not in process.stderr.readline():
            assert process.poll() is None
        provider.release()
        assert study.finish(process).returncode == (0 if stop == signal.SIGTERM else -stop)
        serve("--metrics", "race", port=URL(url).port)
        assert all(score.reward > 0 for score in waiting.result())
    assert provider.rebought == (0 if stop == signal.SIGTERM else 3)
    assert Evaluator(url=url).spent_usd >= provider.usd * 0.999
    assert study.sql("SELECT count(*) FROM reports") == [(0,)]


def test_bad_requests_buy_nothing(study, serve):
    _, url = serve("--metrics", "race")
    good = json.dumps(GROUP)
    bad = [
        *("", "{", "[]", "[" * 100_000, b'{"prompt": "\xff"}'),
        *(json.dumps(GROUP | change) for change in ({"reward": "1"}, {"prompt": " "}, {"checklist": [7]})),
        json.dumps(GROUP | {"rollouts": GROUP["rollouts"] * 257}),
    ]
    assert [post(url, body) for body in bad] == [400] * len(bad)
    assert post(url, "", **{"Content-Length": str(1 << 30)}) == 413
    assert post(url, iter([good.encode()])) == 411
    assert post(url, good, **{"Content-Type": "text/plain"}) == 415
    assert post(url, good, Host="rebound.example") == 403
    assert study.provider.count == 0
    assert post(url, good) == 200


def test_only_a_token_opens_it_to_other_machines(study, serve, monkeypatch):
    refused = study.command("serve", "--host", "0.0.0.0", "--port", 0)
    assert (refused.returncode, "DRB_SERVE_TOKEN" in refused.stderr) == (2, True)
    monkeypatch.setenv("DRB_SERVE_TOKEN", token := "a-secret-of-some-length")
    _, url = serve("--metrics", "race")
    assert Evaluator(url=url).score("Why?", "Because.").reward > 0
    for wrong in ("", token[:-1]):
        monkeypatch.setenv("DRB_SERVE_TOKEN", wrong)
        with pytest.raises(UsageError, match="DRB_SERVE_TOKEN"):
            Evaluator(url=url).score("Why?", "Because.")
    assert not [file for file in study.out.iterdir() if token.encode() in file.read_bytes()]


@pytest.mark.anyio
async def test_a_full_server_makes_clients_wait_and_a_large_group_is_split(study, serve, monkeypatch):
    monkeypatch.setattr(server, "MOST_REQUESTS", 1)
    monkeypatch.setattr("drb_async.api.client.MOST_BYTES", 200)
    settings, found = load_settings({"metrics": "race"}), []
    async with server.serving(settings, Reward(None), "127.0.0.1", 0) as (url, _):

        async def score(articles):
            found.extend(await Evaluator(url=str(url)).score_group_async("Why?", articles))

        study.provider.hold()
        async with anyio.create_task_group() as group:
            group.start_soon(score, ARTICLES[:1])
            await study.provider.until(lambda: study.provider.held)
            assert await anyio.to_thread.run_sync(post, str(url), json.dumps(GROUP)) == 429
            group.start_soon(score, [*ARTICLES[1:], "Long. " * 40])
            study.provider.release()
    assert [one.cause for one in found if not isinstance(one, Score)] == [Cause.TOO_LONG]
    assert len(found) == 5


def test_adapters_pass_a_failure_on_as_no_score(study, serve, monkeypatch):
    study.provider.fault = lambda call: "refusal" if "poison" in call.prompt else None
    _, url = serve("--metrics", "race,rubric")
    client = Evaluator(url=url)
    prompts = [[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]] * 3
    completions = [[{"role": "assistant", "content": text}] for text in ("Fine.", "poison", "Fine.")]
    lists = [["Says why"], ["Says why"], None]
    first, second = (client.score("Why?", "Fine.", checklist=one).reward for one in lists[1:])
    reward = pickle.loads(pickle.dumps(trl_reward(client)))
    assert reward(prompts=prompts, completions=completions, checklist=lists, other=7) == [first, None, second]

    info = {"prompt": "Why?", "checklist": np.array(["Says why"], object), "index": np.int64(3)}
    assert compute_score("ours", "Fine.", "", info, url=url) == {"score": first, "unscored": 0}
    assert math.isnan(compute_score("ours", "poison", "", info, url=url)["score"])

    monkeypatch.setattr("drb_async.api.client.PATIENCE", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        away = Evaluator(url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert trl_reward(away)(["Why?"], ["Fine."]) == [None]
