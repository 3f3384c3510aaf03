"""The machine learning toolkit: automatic differentiation, layers, losses, training, CRFs and model storage.

A trainable network is a `NamedTuple` of weight arrays with a forward function and a loss. See `training.Network`.
"""
