# What an analysis looks at, gathered from system=, checkpoint= and input=.
subject:
  _target_: torchres.experiments.subject.Subject
  system: ${oc.select:system,null}
  checkpoint: ${oc.select:checkpoint,null}
  path: ${oc.select:input,null}
  reading: ${oc.select:reading,null}
  drive: ${drive}
  parameters: ${parameters}

# The value at which to hold a model's drive. Any parameter can be set by +parameters.NAME=VALUE.
drive: null
parameters: {}
# The state or column whose peaks are followed.
variable: null
