# Area under the precision-recall curve, as a step sum.
average_precision:
  _target_: simstudy.metrics.AveragePrecision
