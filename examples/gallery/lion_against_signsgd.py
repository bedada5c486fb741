"""At one learning rate, Lion's momentum smooths the sign that SignSGD takes of each noisy gradient: it arrives sooner,
and then wanders further."""

import matplotlib.pyplot as plt

import jostle

_, ax = plt.subplots(figsize=(5, 3.4), layout="constrained")
rules: dict[str, jostle.SimulateOptions] = {
    "SGD": {"optimizer": "sgd"},
    "SignSGD": {"optimizer": "signsgd"},
    "Lion": {"optimizer": "lion"},
}
study: jostle.SimulateOptions = {"loss": lambda x: x**2 / 2, "noise": 1, "lr": 0.01, "x0": 1, "steps": 1000}
study |= {"trajectories": 20_000, "observe": {"x²": lambda x: x**2}}
last = {}
for label, rule in rules.items():
    result = jostle.simulate(**study | rule)
    result.plot_bands(band="sem", log=True, label=label, ax=ax)
    last[label] = result["x²"]
plt.savefig("lion_against_signsgd.png")

for label, known in (("SignSGD", 0.006286), ("Lion", 0.02437)):
    assert abs(last[label].mean[-1] - known) < 5 * last[label].sem[-1]
