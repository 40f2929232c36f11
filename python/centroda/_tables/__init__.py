"""Tables as features, for the command line and for the models that it trains."""
