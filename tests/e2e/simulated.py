"""Seeded profiles of a small made-up service, whose true costs a test chooses."""

import math
import random

from harness import ROOT
from pprof_writer import Profile

SECOND = 10**9
HOUR = 3600 * SECOND
START = 1762041600 * SECOND  # 2025-11-02
PERIOD = 10**7
OWN_FLEET = ROOT / "deploy" / "fleet"

# Mean samples in one profile.
SERVICE = {
    "main:5;serve:20;parse:31": 300,
    "main:5;serve:20;parse:32;alloc:90": 200,
    "main:5;serve:21;price:41": 60,
    "main:5;serve:21;price:42;hash:70;round:80": 300,
    "main:5;serve:21;price:43;tax:60": 400,
    "main:5;serve:22;render:51": 500,
    "main:5;serve:22;render:52;alloc:90": 300,
    "main:5;serve:23": 200,
    "gc:1;mark:2": 400,
    "gc:1;sweep:3": 300,
}


def scaled(part, factor, costs=None):
    return {stack: cost * (factor if part in stack else 1) for stack, cost in (costs or SERVICE).items()}


def replaced(old, new, costs=None):
    result = {}
    for stack, cost in (costs or SERVICE).items():
        result[stack.replace(old, new)] = result.get(stack.replace(old, new), 0) + cost
    return result


class Fleet:
    """Writes folder/VERSION/HOST/N.pb.gz. Each release follows the one before in time."""

    def __init__(self, folder, seed=1):
        self.folder = folder / "fleet"
        self.random = random.Random(seed)
        self.time = START

    def release(self, version, costs=None, hosts="abc", profiles=6, noise=0.01, step=HOUR, **on_host):
        for host in hosts:
            own = on_host.get(host) or costs or SERVICE
            own = {stack: cost * self.random.lognormvariate(0, noise) for stack, cost in own.items()}
            for number in range(profiles):
                time = self.time + number * step
                profile = Profile(time=time, duration=10 * SECOND, period=PERIOD)
                for stack, cost in own.items():
                    samples = max(round(self.random.gauss(cost, math.sqrt(cost))), 0)
                    profile.add(stack, samples * PERIOD, file="app.go")
                profile.save(self.folder / str(version) / host / f"{time}.pb.gz")
        self.time += profiles * step
        return self

    def store(self, profdb, *options):
        profdb.run("ingest", self.folder, "--path-labels", "{v}/{host}/*", "--label", "service_name=s", *options)
        return profdb


def store_releases(profdb, folder):
    """A recorded fleet of the shop, with its sources."""
    profdb.run("ingest", folder, "--path-labels", "{version}/{host}/*", "--label", "service_name=shop")
    for version in ("1.0.0", "1.1.0", "1.2.0"):
        profdb.run("sources", "add", folder / version / "src", shop(version))
    return profdb


def shop(version, host=None):
    return f'shop{{version="{version}"' + (f',host="{host}"}}' if host else "}")
