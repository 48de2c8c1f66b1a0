"""Speaks to a daemon as agents and viewers do."""

import http.client
import json
import socket

CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
TICK = 10_000_000  # One sample at the default rate.
NOON = 1793613600
ALL_TIME = {"start": 1, "end": 4 * 10**12}
QUERIER = "/querier.v1.QuerierService/"
JSON = {"Content-Type": "application/json"}


def connect(daemon):
    return socket.create_connection(("127.0.0.1", daemon.port), timeout=120)


def answer_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, response.read()


def replay(daemon, path):
    with connect(daemon) as connection:
        connection.sendall(path.read_bytes())
        return answer_on(connection)


def ingest(daemon, body, name="shop", status=200, headers=None, **parameters):
    """Gives the message of a refusal."""
    parameters = {"name": name, "from": NOON, "until": NOON + 10, **parameters}
    got, _, answer = daemon.request("POST", "/ingest", parameters, body, headers)
    assert got == status, answer
    return json.loads(answer)["message"] if answer else None


def multipart(**parts):
    """The body and its headers."""
    body = b"".join(b'--edge\r\nContent-Disposition: form-data; filename="x"; name="%s"\r\n\r\n%s\r\n'
                    % (name.encode(), content) for name, content in parts.items())
    return {"body": body + b"--edge--\r\n", "headers": {"Content-Type": 'multipart/form-data; boundary="edge"'}}


def ask(daemon, method, status=200, headers=None, **request):
    got, _, answer = daemon.request("POST", QUERIER + method, body=json.dumps(request),
                                    headers={**JSON, **(headers or {})})
    assert got == status, answer
    return json.loads(answer)


def flame(daemon, selector="{}", kind=CPU, **request):
    request = {"profileTypeID": kind, "labelSelector": selector, **ALL_TIME, **request}
    return ask(daemon, "SelectMergeStacktraces", **request)["flamegraph"]


def total(daemon, selector="{}", kind=CPU, **request):
    return int(flame(daemon, selector, kind, **request)["total"])


def stacks(graph):
    """The self value of each stack, found by position as a viewer finds it."""
    found, above = {}, [(0, 2**64, ())]
    for level in graph["levels"]:
        numbers, end, row = list(map(int, level["values"])), 0, []
        for gap, width, own, name in zip(*[iter(numbers)] * 4):
            start, end = end + gap, end + gap + width
            path = next(path for low, high, path in above if low <= start and end <= high) + (graph["names"][name],)
            row.append((start, end, path))
            if own:
                found[";".join(path[1:])] = own
        above = row
    return found


def type_ids(daemon):
    return [kind["ID"] for kind in ask(daemon, "ProfileTypes")["profileTypes"]]


def values(daemon, label, *matchers):
    return ask(daemon, "LabelValues", name=label, matchers=matchers)["names"]


def series(daemon):
    """The labels of each stored profile."""
    return [profile["labels"] for profile in daemon.json("ls")["profiles"]]
