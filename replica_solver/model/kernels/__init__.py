"""One file per kernel. It defines `KERNEL`, or `build(argument)` for `--kernel NAME:ARGUMENT`."""
