"""The usual way to train 32 networks by expected TD on Four Rooms: a PyTorch loop, one seed after another."""

import numpy as np
import torch

import mdpsym

model = mdpsym.load("sample:four-rooms")
report = mdpsym.analyze(model, matrices=True)
analysed = report.vectors.mu > 0
coordinates = (model.grid - model.grid.mean(axis=0)) / model.grid.std(axis=0)
observations = torch.from_numpy(coordinates[analysed]).float()
true_values = torch.from_numpy(report.vectors.value[analysed]).float()
A = torch.from_numpy(np.asarray(report.matrices["A"])).float()

E = np.zeros((32, 2000))
for seed in range(len(E)):
    torch.manual_seed(seed)
    layers = [torch.nn.Linear(2, 32), torch.nn.Tanh(), torch.nn.Linear(32, 32), torch.nn.Tanh()]
    network = torch.nn.Sequential(*layers, torch.nn.Linear(32, 1), torch.nn.Flatten(0))
    adam = torch.optim.Adam(network.parameters(), lr=0.001)
    for step in range(E.shape[1]):
        values = network(observations)
        error = values.detach() - true_values
        td_signal = A @ error
        E[seed, step] = error.dot(td_signal).item() / 2
        adam.zero_grad()
        values.backward(td_signal)
        adam.step()
print("median climb of E:", np.median((E / np.minimum.accumulate(E, axis=1)).max(axis=1)))
