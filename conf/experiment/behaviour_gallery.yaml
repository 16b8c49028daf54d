# @package _global_
# Simulate the memristive neuron's 18 behaviours: a gallery figure, and a table of each.
study: torchres.experiments.estimation.gallery
# null is all of them.
names: null
