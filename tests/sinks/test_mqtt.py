import json
import subprocess
import sys
import tracemalloc
from urllib.parse import unquote

import psutil
import pytest

from gazewire.sinks import mqtt_outbox
from gazewire.sinks.mqtt import MqttSink
from gazewire.stream.errors import GazewireError
from gazewire.stream.stage import Stage
from support import ROOT, wait_for
from support.broker import Mosquitto
from support.sinks import found_partial, open_sink, scored_trial

LOGIN = ("lab", "s3cret-word")


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


def test_a_trial_arrives_in_order_and_each_message_says_whose_it_is(broker):
    listener, sink = broker.listen(), MqttSink(url=broker.url)
    assert open_sink(sink) == []
    for item in scored_trial(partial=True):
        sink.write("score", [item])
    sink.close()
    listener.first(topic="gazewire/pilot/status", state="ended")
    heard = listener.all(topic="gazewire/pilot/score/p01")
    assert [m["type"] for m in heard] == ["start", "rows", "verdict", "result", "stop"]
    assert {(m["participant"], m["trial"], m["stimulus"]) for m in heard} == {("anna", 0, "beach")}
    assert heard[1]["time"] == [0, 1 / 3, 2 / 3]
    assert heard[1]["values"]["score"][1:] == [1 / 3, 1 / 4]
    assert heard[3]["values"]["partial"] is True
    assert heard[3]["values"]["similarity"] == {"expert": 0.5, "novice": 0.25}


def test_json_is_strict_and_long_batches_are_split(broker):
    listener, sink = broker.listen(json.loads), MqttSink(url=broker.url, format="json")
    open_sink(sink)
    sink.write("score", scored_trial(rows=2500))
    sink.close()
    listener.first(state="ended")
    rows = [message["values"] for message in listener.all(type="rows")]
    assert rows[0]["score"][0] is None
    assert len(rows) == 3
    assert [frame for part in rows for frame in part["frame"]] == list(range(2500))


def test_a_late_subscriber_gets_this_trials_verdict_and_never_the_last_ones(broker):
    witness, sink = broker.listen(), MqttSink(url=broker.url)
    open_sink(sink)
    sink.write("score", scored_trial()[:3])
    witness.first(type="verdict")
    assert broker.listen().first(node="score", retained=True)["values"] == {"verdict": "expert"}
    sink.write("score", [*scored_trial()[3:], scored_trial(trial=1)[0]])
    witness.first(trial=1)
    assert broker.listen().first(node="score", retained=True)["type"] == "start"
    sink.close()


def test_no_name_can_change_a_topic(broker):
    names = ["a/b", "a%2Fb", "+", "#", "$SYS", "Zoë\x00", "*"]
    listener, sink = broker.listen(), MqttSink(url=broker.url)
    open_sink(sink, session="lab/#")
    for name in names:
        sink.write("a+b", scored_trial(viewer=name))
    sink.close()
    listener.first(state="ended")
    levels = [list(map(unquote, m["topic"].split("/"))) for m in listener.all(type="verdict")]
    assert levels == [["gazewire", "lab/#", "a+b", name] for name in names]


def test_every_verdict_and_result_outlasts_a_restart_in_mid_trial(tmp_path, monkeypatch):
    monkeypatch.setattr(mqtt_outbox, "MOST_OTHER_BYTES", 200_000)
    with Mosquitto(tmp_path, persistent=True) as broker:
        listener, sink = broker.listen(), MqttSink(url=broker.url)
        notices = open_sink(sink)
        sink.write("score", scored_trial()[:2])
        listener.first(type="rows")
        broker.stop()
        sink.write("score", scored_trial()[2:])
        wait_for(lambda: notices, "the warning")
        tracemalloc.start()
        for trial in range(1, 60):
            sink.write("score", scored_trial(trial=trial, rows=2000))  # 4 MB in all
        held_bytes = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        broker.start()
        sink.close()
        listener.first(state="ended")
    assert held_bytes < 1_000_000
    for kind in ("verdict", "result"):
        assert list(dict.fromkeys(m["trial"] for m in listener.all(type=kind))) == list(range(60))
    assert [notice.level for notice in notices] == ["warning", "info", "warning"]
    assert "did not fit" in notices[2].text


def test_a_broker_that_freezes_then_dies_gets_unconfirmed_and_forgotten_verdicts_again(broker):
    witness, sink = broker.listen(), MqttSink(url=broker.url)
    open_sink(sink)
    sink.write("score", scored_trial("early")[:3])
    witness.first(type="verdict")
    psutil.Process(broker.process.pid).suspend()
    sink.write("score", scored_trial("frozen", rows=100_000)[:3])
    broker.process.kill()
    broker.process.wait()
    broker.start()
    sink.close()
    late = broker.listen()
    for viewer in ("early", "frozen"):
        assert late.first(viewer=viewer)["type"] == "verdict"


def test_a_broker_that_starts_late_loses_nothing(tmp_path):
    broker = Mosquitto(tmp_path)
    sink = MqttSink(url=broker.url)
    assert "does not answer" in open_sink(sink)[0].text
    assert sink.fault()
    sink.write("score", scored_trial())
    with broker:
        wait_for(lambda: not sink.fault())
        sink.close()
        assert broker.listen().first(node="score")["type"] == "result"


def test_a_correction_names_the_trial_that_had_ended_and_is_not_retained(broker):
    sink, listener = MqttSink(url=broker.url), broker.listen()
    open_sink(sink)
    sink.write("score", [*scored_trial(), scored_trial(trial=1)[0], found_partial(trial=0)])
    correction = listener.first(type="found partial")
    assert (correction["trial"], correction["values"]) == (0, {"partial": True})
    assert broker.listen().first(node="score")["type"] == "start"
    sink.close()


def test_results_that_never_got_through_are_an_error(broker):
    sink = MqttSink(url=broker.url, linger_s=0.1)
    notices = open_sink(sink)
    broker.stop()
    wait_for(lambda: notices, "the warning")
    sink.write("score", [*scored_trial(), found_partial(trial=0)])
    with pytest.raises(GazewireError, match=r"4 trial starts, .* were not delivered"):
        sink.close()
    with pytest.raises(GazewireError, match="check that it runs"):
        sink.probe()


def test_the_will_tells_of_a_crash(broker):
    listener = broker.listen()
    crash = (
        "import os; from gazewire.sinks.mqtt import MqttSink; from support.sinks import open_sink;"
        f"open_sink(MqttSink(url={broker.url!r})); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", crash], cwd=ROOT / "tests", check=True)
    listener.first(state="lost")
    assert [message["state"] for message in listener.heard] == ["online", "lost"]


def test_a_wrong_password_or_certificate_is_refused_and_the_right_ones_work(tmp_path, monkeypatch):
    with Mosquitto(tmp_path, login=LOGIN, tls=True) as broker:
        sink = MqttSink(url=broker.url, username="lab", ca_file=broker.certificate)
        monkeypatch.delenv("GAZEWIRE_MQTT_PASSWORD", raising=False)
        with pytest.raises(GazewireError, match="GAZEWIRE_MQTT_PASSWORD, which is not set"):
            sink.probe()
        monkeypatch.setenv("GAZEWIRE_MQTT_PASSWORD", "mistaken")
        with pytest.raises(GazewireError, match="refused the login") as refusal:
            open_sink(sink)
        assert "mistaken" not in str(refusal.value)
        monkeypatch.setenv("GAZEWIRE_MQTT_PASSWORD", LOGIN[1])
        with pytest.raises(GazewireError, match="cannot be trusted"):
            open_sink(MqttSink(url=broker.url, username="lab"))
        other_name = broker.url.replace("127.0.0.1", "localhost")
        with pytest.raises(GazewireError, match="mismatch"):
            MqttSink(url=other_name, username="lab", ca_file=broker.certificate).probe()
        with pytest.raises(GazewireError, match="not a PEM certificate"):
            MqttSink(url=broker.url, ca_file=broker.config).probe()
        listener = broker.listen()
        sink.probe()
        open_sink(sink)
        sink.write("score", scored_trial())
        sink.close()
        assert listener.first(type="result")["values"]["verdict"] == "expert"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "mqtt://lab:hunter2@localhost"}, "holds a password"),
        ({"url": "mqtt://lab:hunter2/#@x@localhost"}, "holds a password"),
        ({"url": "lab:hunter2@localhost"}, "holds a password"),
        ({"url": "mqtt://localhost?password=hunter2"}, "must be"),
        ({"url": "localhost:1883"}, "must be"),
        ({"url": "mqtt://localhost:99999"}, "must be"),
        ({"url": "mqtt://"}, "must be"),
        ({"url": "mqtt://localhost", "ca_file": ROOT}, "mqtts://"),
        ({"url": "mqtt://broker.invalid", "username": "lab"}, "unencrypted"),
    ],
)
def test_bad_settings_are_refused_before_any_connection(settings, message):
    with pytest.raises(GazewireError, match=message) as refusal:
        MqttSink(**settings).check(Stage())
    assert "hunter2" not in str(refusal.value)
