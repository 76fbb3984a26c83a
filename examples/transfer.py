"""Do critics that were evolved under one gravity teach under another?"""

import evoq

small = {"population": 48, "generations": 20, "fitness_episodes": 8, "strategy": "sepcma", "sigma": 0.5}
lifetime = {"actor": [12], "episodes": 3, "actor_rate": 0.01, "batch": 8, "fresh_actors": True}
critics = [
    evoq.run("eq", task=f"pendulum(g={g})", seed=seed, device="cpu", **small, **lifetime)
    for g in (1, 4)
    for seed in range(3)
]

# Each critic teaches ten fresh actors on each task, with the settings that it was evolved for.
tasks = [f"pendulum(g={g})" for g in (1, 2, 4, 6, 10)]
taught = evoq.teach(critics, task=tasks, as_evolved=True, device="cpu")

transfer = evoq.analyze(taught)["teaching"][0]["transfer"]
print(f"{'learned':<16}", *(f"{task:>16}" for task in transfer["tasks"]))
for row in transfer["rows"]:
    print(f"{row['learned']:<16}", *(f"{cell['mean']:16.1f}" for cell in row["returns"]))

print("The intervals and the curves against g are in", evoq.report(taught, "transfer.md"))
