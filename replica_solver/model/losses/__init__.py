"""One file per loss: `_squared_hinge.py` is `--loss squared-hinge`, and defines `LOSS` or `build(argument)`."""
