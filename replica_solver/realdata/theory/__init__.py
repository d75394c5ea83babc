"""The field equations of Malzahn and Opper: the average over training sets, without training."""
