# Your own iterated map: system.path=FILE.py [+system.PARAMETER=VALUE].
_target_: torchres.experiments.subject.from_file
is_flow: false
path: ???
function: null
start: null
angles: null
