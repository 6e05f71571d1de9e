"""Tables as people save them, and the models that are trained on them."""
