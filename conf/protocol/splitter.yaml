# Any scikit-learn splitter: protocol.splitter.splitter=sklearn.model_selection.TimeSeriesSplit
splitter:
  _target_: simstudy.protocols.Splitter
  # splitter: its parameters are keys too
  splitter: sklearn.model_selection.ShuffleSplit
