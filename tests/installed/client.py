"""Run by `scripts/check-install` with the installed Python, against its demo."""

import subprocess
import sys
from pathlib import Path

import crosscut.client

assert Path(crosscut.client.__file__).is_relative_to(sys.prefix)
api = crosscut.client.Client()
job = api.fit("installed", "demo", kind="premia", window_months=132, search={"draws": 1})
assert job["result"]["trained_windows"] == 1
means = api.summary("installed").set_index("characteristic")["mean"]
assert means.momentum > 0 > means.reversal
api.delete("models", "installed")
assert abs(api.weights("demo-policy").weight.sum() - 1) < 1e-9
printed = subprocess.check_output([Path(sys.executable).with_name("crosscut"), "weights", "demo-policy"], text=True)
assert len(printed.splitlines()) == 1 + len(api.weights("demo-policy"))
