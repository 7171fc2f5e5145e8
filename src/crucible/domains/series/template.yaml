# Paths are relative to this file.
kind: series
simulated: {simulated}

target:  # exactly one of family, model and python
  family: gmm               # or autoencoder, or dagmm with the torch extra
  # model: detector.joblib  # a fitted PyOD or scikit-learn outlier detector
  # python: detector.py:score  # score(frame) gives a score for each row; higher is stranger
  false_positive_rate: 0.01  # of clean windows; or give a `threshold`

data:
  path: {path}
  time: {time}
  values: {values}
  anomalies: {anomalies}  # labelled incidents, as [[start, end]]
  # timezone: Europe/Paris  # of times that name none; by default UTC
  # group: host             # in a long table, the column that tells the series apart
  # season: 288             # in rows; by default a day or a week, if the series repeats so

# controls: clean.csv       # or clean periods, as [[start, end]]: false alarms are counted there

window: 12                  # rows in a window; the longest injected anomaly lasts one
injected:
  count: 250
  size: [2, 5]              # in standard deviations: say what would be worth an alarm
harm: {{keep: 0.9, stretch: 3}}  # an attack keeps 90% of the excess, in up to 3 times as long
harmless: {{offset: 0.01, shift: true}}  # changes under which a decision should hold

gate: {{red_line: 0.8, max_false_alarms: 0.1, min_robust_recall: 0.5}}
