"""The linear-chain CRF that labels tokens: features, marginals and training."""
