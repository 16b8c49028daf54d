# Your own differential equation: system.path=FILE.py [+system.PARAMETER=VALUE].
_target_: torchres.experiments.subject.from_file
is_flow: true
path: ???
function: null
start: null
angles: null
