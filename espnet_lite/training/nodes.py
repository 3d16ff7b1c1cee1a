"""The variables by which a training command learns that it runs on several nodes. Slurm jobs set them; a user may."""

NODES = "ESPNET_LITE_NODES"  # how many
NODE = "ESPNET_LITE_NODE_RANK"  # this one, from 0
LEADER = "ESPNET_LITE_LEADER"  # host:port of node 0
