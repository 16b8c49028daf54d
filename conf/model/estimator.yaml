# Hidden channels from observed ones. What is null is chosen by validation.
_target_: torchres.models.estimation.StateEstimator
# auto, mngrc, xgboost or dual.
method: auto
# null is the MNGRC; or esn.
reservoir: null
# How many later rows an estimate may use; 0 is causal.
look_ahead: 0
max_history: 256
delays: null
strides: null
order: null
ridge: null
# What XGBoost works on: MNGRC's residual, delays alone, or MNGRC's features.
trees_on: residual
trees: null
depth: 6
# The hidden channels that the dual path's trees estimate; null is all.
through: null
scaling: symmetric
seed: ${seed}
