# Options of torchres.read_spikes and torchres.read_series, for a file that is ambiguous.
unit_column: null
time_column: null
time_unit: null
sample_rate: null
date_format: null
separator: null
decimal: null
header: null
sheet: null
# For spikes: which column holds trials; the recording's [start,end] in seconds; a table of the
# stretches to keep; and the units to keep, such as [A1_*,quality=good].
trial_column: null
span: null
epochs: null
select: null
