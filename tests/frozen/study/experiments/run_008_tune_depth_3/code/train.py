import grd_jupyter
depth = grd_jupyter.parameters(depth=1)["depth"]
grd_jupyter.log_metric("val_loss", (depth - 4) ** 2)
