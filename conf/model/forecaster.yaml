# What is null is chosen by closed-loop validation. Give delays, order and ridge to search nothing.
_target_: torchres.models.forecasting.Forecaster
# polynomial or esn.
family: null
delays: null
strides: null
order: null
ridge: null
memory: null
drive_lags: null
drive_memory: null
noise: null
target: null
saturate: null
refine: null
scaling: symmetric
max_history: 50
seed: ${seed}
