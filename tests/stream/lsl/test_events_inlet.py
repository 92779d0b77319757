import json

import psutil

from gazewire.stream.lsl.events_inlet import EventsInlet
from gazewire.stream.lsl.inlets import find_streams
from gazewire.stream.lsl.outlets import marker_outlet
from support import wait_for


def test_long_events_make_it_change_inlets_and_none_is_missed(name):
    outlet = marker_outlet(name)
    inlet = EventsInlet(wait_for(lambda: find_streams(name))[0])
    port = int(outlet.get_info().as_xml().split("v4data_port>")[1][:-2])
    sent, heard, connections = [], {}, set()

    def pull():
        events = [event for event in map(json.loads, inlet.pull(0.01)) if "n" in event]
        heard.update(dict.fromkeys(event["n"] for event in events))
        return len(heard) == len(sent)

    def exchange():
        for _ in range(5):
            outlet.push_sample([json.dumps({"n": len(sent), "words": "w" * 300_000})])
            outlet.push_sample(['{"type":"status"}'])
            sent.append(len(sent))
        pull()
        own = psutil.Process().net_connections("tcp")
        connections.update(c.laddr.port for c in own if c.raddr and c.raddr.port == port)
        return len(sent) > 200 and len(connections) > 3

    wait_for(exchange, "several hand-overs")
    wait_for(pull, "the last events")
    assert list(heard) == sent
